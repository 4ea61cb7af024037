-- After a gap, a row is kept out by one that only the sweep removes. It gets in after all.
-- @sinks mysql
CREATE TABLE items (id INT PRIMARY KEY, code VARCHAR(9) UNIQUE);
INSERT INTO items VALUES (2, 'x');
-- @session target
CREATE TABLE item (id INT PRIMARY KEY, code VARCHAR(9) UNIQUE);
-- @session main
-- @start
-- @stop
UPDATE items SET id = 4;
-- @purge-log
-- @start
-- @has item:4 = {"id":4,"code":"x"}
-- @resynced purged
