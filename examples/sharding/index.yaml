# A global secondary index: an order's number leads to its user, and so to its shard.
source:
  url: ${MYSQL_URL:-mysql://tailrace@127.0.0.1:3306}
  password: ${MYSQL_PASSWORD}
state: ${STATE:-.}/index-state
listen: ${LISTEN:-127.0.0.1:9480}

sinks:
  index:
    type: mysql
    password: ${MYSQL_PASSWORD}
    shards:
      - {name: a, url: "${TARGET_URL:-mysql://tailrace@127.0.0.1:3306}/index_a"}
      - {name: b, url: "${TARGET_URL:-mysql://tailrace@127.0.0.1:3306}/index_b"}

rules:
  - name: by-number
    table: shop.orders
    sink: index
    into: order_numbers
    columns: [order_no, user_id, id]
    primary_key: [order_no]
    shard: {by: order_no}
