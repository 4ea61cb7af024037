-- @modes file gtid replica
CREATE TABLE items (id INT PRIMARY KEY, name VARCHAR(9));
INSERT INTO items VALUES (1, 'a'), (2, 'b');
-- @start
-- @stop
UPDATE items SET name = 'z' WHERE id = 1;
DELETE FROM items WHERE id = 2;
INSERT INTO items VALUES (3, 'c');
-- @purge-log
-- @start
-- @resynced purged
