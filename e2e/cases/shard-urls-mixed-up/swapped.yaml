source: {url: "mysql://tailrace@$SOURCE", password: &password "p@ss#w$rd'1"}
sinks:
  mysql: {type: mysql, user: tailrace, password: *password, shards: [{name: a, url: "mysql://$TARGET/$B"}, {name: b, url: "mysql://$TARGET/$A"}]}
rules: [{name: item, table: shop.items, sink: mysql, shard: {method: mod}}]
