source:
  url: mysql://tailrace@mysql:3306
  password: ${MYSQL_PASSWORD}
state: /var/lib/tailrace

sinks:
  cache: {type: redis, url: "redis://redis:6379/0"}

rules:
  - name: user
    table: shop.users
    sink: cache
    key: "user:{id}"
    columns: [id, email, name]
