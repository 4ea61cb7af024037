# The rules of docs/recipes.md.
source:
  url: ${MYSQL_URL:-mysql://tailrace@127.0.0.1:3306}
  password: ${MYSQL_PASSWORD}
state: ${STATE:-.}/tailrace-state
listen: ${LISTEN:-127.0.0.1:9480}

sinks:
  cache: {type: redis, url: "${REDIS_URL:-redis://127.0.0.1:6379}"}

rules:
  - {name: user, table: blog.users, sink: cache, key: "user:{id}", exclude: [password_hash]}
  - {name: user-by-email, table: blog.users, sink: cache, key: "email:{email}", value: "{id}"}
  - {name: latest, table: blog.comments, sink: cache, as: list, key: "latest:{url}", value: "{body}", order_by: id desc, limit: 3}
  - {name: leaders, table: blog.users, sink: cache, as: zset, key: leaders, member: "{id}", score: points}
  - {name: post, table: blog.posts, sink: cache, as: invalidate, key: "post:{id}"}
  - {name: post-ids, table: blog.posts, sink: cache, as: bloom, key: post-ids, member: "{id}", capacity: 100000}
  - {name: comments, table: blog.comments, sink: cache, as: version, key: "version:{url}"}
