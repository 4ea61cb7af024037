-- A reader never finds the entry missing, or older than before. The flags only save time.
-- @sinks redis
-- @modes gtid
-- @flags --sync-binlog=0 --innodb-flush-log-at-trx-commit=0
CREATE TABLE items (id INT PRIMARY KEY, version INT);
INSERT INTO items VALUES (1, 0);
-- @start
-- @watch item:1 version
-- @repeat 10000 UPDATE items SET version = version + 1
