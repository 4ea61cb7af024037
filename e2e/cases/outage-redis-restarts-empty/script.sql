-- Nothing is written to the source, and nobody waits.
-- @sinks redis
CREATE TABLE items (id INT PRIMARY KEY);
INSERT INTO items VALUES (1), (2);
-- @start
-- @restart-redis
-- @until holds expected.txt
-- @resynced emptied
-- @redis FLUSHALL
-- @resynced emptied
