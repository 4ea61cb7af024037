source: {url: "mysql://tailrace@$SOURCE", password: &password "p@ss#w$rd'1"}
sinks:
  mysql: {type: mysql, user: tailrace, password: *password, shards: [{name: a, url: "mysql://$TARGET/$A"}, {name: b, url: "mysql://localhost:$PORT/$A"}]}
rules: [{name: item, table: shop.items, sink: mysql, shard: {method: mod}}]
