-- @flavors mysql-8 mysql-9
CREATE TABLE items (id INT PRIMARY KEY, body TEXT);
-- @start
SET binlog_transaction_compression = ON;
INSERT INTO items SELECT n, REPEAT('a', 100) FROM util.numbers WHERE n <= 2000;
-- @wait
-- @stop
BEGIN;
UPDATE items SET body = 'b' WHERE id = 1;
DELETE FROM items WHERE id > 1500;
COMMIT;
-- @start
