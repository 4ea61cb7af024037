source: {url: "mysql://tailrace@$SOURCE"}
sinks: {out: {type: stdout}}
rules:
	- {name: item, table: shop.items, sink: out}
