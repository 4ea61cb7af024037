source:
  url: ${MYSQL_URL}
  password: "${MYSQL_PASSWORD}"
listen: ${LISTEN}

sinks:
  cache: {type: redis, url: "${REDIS_URL}"}

rules:
  - name: user
    table: shop.users
    sink: cache
    key: "user:{id}"
    exclude: [password_hash, deleted_at]
    where: deleted_at == nil

  - name: product
    table: shop.products
    sink: cache
    key: "product:{sku}"
    as: hash

  - name: order
    table: shop.orders
    sink: cache
    key: "order:{id}"
