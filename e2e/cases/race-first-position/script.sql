-- Tailrace starts while a transaction is in the log, and a SELECT cannot see it yet.
-- @flavors mysql
-- @modes file gtid
-- @flags --sync-binlog=0
CREATE TABLE items (id INT PRIMARY KEY, name VARCHAR(9));
INSERT INTO items VALUES (1, 'old');
SET GLOBAL binlog_group_commit_sync_delay = 1000000;
-- @background UPDATE items SET name = 'new'
-- @until true SELECT name = 'new' OR EXISTS (SELECT 1 FROM information_schema.PROCESSLIST WHERE STATE IN ('query end', 'waiting for handler commit')) FROM items
-- @start
-- @until true SELECT name = 'new' FROM items
