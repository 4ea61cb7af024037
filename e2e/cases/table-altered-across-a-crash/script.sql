-- Tailrace is killed when one shard has been altered and a reader holds up the other.
-- @sinks mysql
-- @stream-only
CREATE TABLE items (id INT PRIMARY KEY, name VARCHAR(9));
INSERT INTO items SELECT n, 'kept' FROM util.numbers WHERE n <= 9;
-- @start
DELETE FROM items WHERE id > 1;
-- @session target-reader
BEGIN;
SELECT * FROM $B.item;
-- @session main
ALTER TABLE items CHANGE name title VARCHAR(9), ADD size INT NOT NULL DEFAULT 3;
-- @session target
-- @until true SELECT (SELECT GROUP_CONCAT(COLUMN_NAME ORDER BY ORDINAL_POSITION) FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = '$A' AND TABLE_NAME = 'item') = 'id,title,size'
-- @kill
-- @session target-reader
COMMIT;
-- @start
-- @may-resync schema change
