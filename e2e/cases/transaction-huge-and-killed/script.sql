-- Redis's memory limit holds Tailrace inside the transaction, so that the kill is sure to land there.
-- @sinks redis-string
-- @modes gtid
-- @own-servers
CREATE TABLE items (id INT PRIMARY KEY, name VARCHAR(20));
-- @start
-- @redis CONFIG SET maxmemory 8mb
INSERT INTO items SELECT (a.n - 1) * 10000 + b.n, 'a row of many' FROM util.numbers a STRAIGHT_JOIN util.numbers b WHERE a.n <= $ROWS / 10000;
-- @until state sinks retrying .*OOM
-- @memory-under 100
-- @kill
-- @has item:1 = {"id":1,"name":"a row of many"}
-- @lacks item:$ROWS
-- @redis CONFIG SET maxmemory 0
-- @start
-- @memory-under 100
