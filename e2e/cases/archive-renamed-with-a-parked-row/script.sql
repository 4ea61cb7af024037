-- A parked row that the source has deleted is written once the rule is mended, even under another name.
-- @sinks redis-string
-- @stream-only
CREATE TABLE items (id INT PRIMARY KEY, n VARCHAR(9));
-- @start
INSERT INTO items VALUES (1, 'abc');
DELETE FROM items;
-- @run 1 wait
-- @stop
-- @rules mended.yaml
-- @start
-- @may-resync new
