source: {url: "mysql://tailrace@$SOURCE", password: "${PASSWORD}"}
sinks: {out: {type: stdout}}
rules:
  - name: user
    table: shop.users
    exclude: [pasword_hash]
    sink: out
