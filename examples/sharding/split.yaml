# Orders over 4 databases and 64 tables, where ShardingSphere's MOD would look for them.
source:
  url: ${MYSQL_URL:-mysql://tailrace@127.0.0.1:3306}
  password: ${MYSQL_PASSWORD}
state: ${STATE:-.}/split-state
listen: ${LISTEN:-127.0.0.1:9480}

sinks:
  orders:
    type: mysql
    password: ${MYSQL_PASSWORD}
    shards:
      - {name: a, url: "${TARGET_URL:-mysql://tailrace@127.0.0.1:3306}/orders_a"}
      - {name: b, url: "${TARGET_URL:-mysql://tailrace@127.0.0.1:3306}/orders_b"}
      - {name: c, url: "${TARGET_URL:-mysql://tailrace@127.0.0.1:3306}/orders_c"}
      - {name: d, url: "${TARGET_URL:-mysql://tailrace@127.0.0.1:3306}/orders_d"}

rules:
  - name: orders
    table: shop.orders
    sink: orders
    into: "orders_{_part}"
    shard: {by: user_id, method: mod, tables: 64}
