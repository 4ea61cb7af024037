-- One shard loses a table. The other's table of that name is still swept.
-- @sinks mysql
CREATE TABLE items (id INT PRIMARY KEY, kind VARCHAR(9));
INSERT INTO items VALUES (1, 'a'), (2, 'a');
-- @start
-- @stop
SET sql_log_bin = 0;
DELETE FROM items WHERE id = 1;
SET sql_log_bin = 1;
-- @session target
DROP TABLE $A.of_a;
-- @start
-- @resynced of_a was deleted
