# The 64 tables that split.yaml fills, merged into one for reports.
source:
  url: ${TARGET_URL:-mysql://tailrace@127.0.0.1:3306}
  password: ${MYSQL_PASSWORD}
state: ${STATE:-.}/merge-state
listen: ${LISTEN:-127.0.0.1:9480}

sinks:
  reports: {type: mysql, url: "${TARGET_URL:-mysql://tailrace@127.0.0.1:3306}/reports", password: "${MYSQL_PASSWORD}"}

rules:
  - name: all-orders
    table: orders_*.orders_*
    sink: reports
    into: orders
    primary_key: [_db, _table, id]
