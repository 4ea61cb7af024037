source: {url: "mysql://tailrace@$SOURCE", password: &password "p@ss#w$rd'1"}
sinks: {mysql: {type: mysql, url: "mysql://tailrace@$SOURCE/shop", password: *password}}
rules: [{name: item, table: shop.items_1, sink: mysql, existing: adopt}]
