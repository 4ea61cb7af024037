source: {url: "mysql://tailrace@$SOURCE", password: &password "p@ss#w$rd'1"}
sinks: {mysql: {type: mysql, url: "mysql://tailrace@$SOURCE/shop", password: *password}}
rules: [{name: item, table: "shop.*", sink: mysql, into: items_all, primary_key: [_db, _table, id]}]
