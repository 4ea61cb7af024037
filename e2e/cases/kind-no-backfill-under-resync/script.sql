-- @sinks redis
-- @stream-only
CREATE TABLE items (id INT PRIMARY KEY, name VARCHAR(9));
INSERT INTO items VALUES (1, 'a'), (2, 'b');
-- @start
UPDATE items SET name = 'z' WHERE id = 2;
INSERT INTO items VALUES (3, 'c');
ALTER TABLE items ADD size INT DEFAULT 7;
-- @resynced schema change
-- @stop
DELETE FROM items WHERE id = 3;
-- @purge-log
-- @start
-- @resynced purged
