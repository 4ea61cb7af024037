source: {url: "mysql://tailrace@$SOURCE", password: "${PASSWORD}"}
sinks: {out: {type: stdout}}
rules:
  - name: user
    table: shop.users
    exlude: [password_hash]
    sink: out
