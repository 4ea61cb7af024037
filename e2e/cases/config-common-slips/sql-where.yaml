source: {url: "mysql://tailrace@$SOURCE"}
sinks: {out: {type: stdout}}
rules:
  - name: item
    table: shop.items
    sink: out
    where: status = 'x' AND a IS NULL
