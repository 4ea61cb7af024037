-- @sinks redis
CREATE TABLE items (id INT PRIMARY KEY);
-- @start
-- @fill-disk
INSERT INTO items VALUES (1);
-- @until state sinks retrying .*tailrace-state
-- @run 1 wait --timeout 300ms
-- @free-disk
INSERT INTO items VALUES (2);
-- @wait
-- @kill
-- @start
