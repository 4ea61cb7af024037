-- A replica would log the statements as rows.
-- @modes file gtid
CREATE TABLE items (id INT PRIMARY KEY, name VARCHAR(9));
INSERT INTO items VALUES (1, 'a'), (2, 'b');
-- @start
SET binlog_format = STATEMENT;
UPDATE items SET name = 'z' WHERE id = 1;
DELETE FROM items WHERE id = 2;
INSERT INTO items VALUES (3, 'c');
-- @resynced statement format
