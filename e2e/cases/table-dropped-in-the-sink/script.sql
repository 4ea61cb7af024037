-- A dropped table is made and filled again. Another rule's is left alone, so the archive has no gap.
-- @sinks mysql
CREATE TABLE items (id INT PRIMARY KEY);
INSERT INTO items SELECT n FROM util.numbers WHERE n <= 9;
-- @start
-- @session target
DROP TABLE item;
-- @until logged was deleted
-- @resynced item was deleted
