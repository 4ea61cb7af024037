-- These flags make a server send each transaction a second before a SELECT can see it.
-- The log lacks the row's other columns, so Tailrace reads it in that second.
-- @flavors mysql
-- @modes file gtid
-- @flags --sync-binlog=0
CREATE TABLE items (id INT PRIMARY KEY, name VARCHAR(9), other INT);
INSERT INTO items VALUES (1, 'old', 7);
-- @start
SET GLOBAL binlog_group_commit_sync_delay = 1000000, SESSION binlog_row_image = MINIMAL;
UPDATE items SET name = 'new';
