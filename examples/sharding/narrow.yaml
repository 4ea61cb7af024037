# A narrow table to search in, and the whole row in Redis.
source:
  url: ${MYSQL_URL:-mysql://tailrace@127.0.0.1:3306}
  password: ${MYSQL_PASSWORD}
state: ${STATE:-.}/narrow-state
listen: ${LISTEN:-127.0.0.1:9480}

sinks:
  search: {type: mysql, url: "${TARGET_URL:-mysql://tailrace@127.0.0.1:3306}/search", password: "${MYSQL_PASSWORD}"}
  cache: {type: redis, url: "${REDIS_URL:-redis://127.0.0.1:6379}"}

rules:
  - {name: searchable, table: shop.orders, sink: search, columns: [id, status, total]}
  - {name: whole, table: shop.orders, sink: cache, key: "order:{id}"}
