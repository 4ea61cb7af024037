-- The network holds a batch until it has timed out, been sent again and been overtaken.
-- @sinks redis
CREATE TABLE items (id INT PRIMARY KEY, version INT);
INSERT INTO items VALUES (1, 0);
-- @start
-- @silence sinks
UPDATE items SET version = 1;
-- @until has item:1 = {"id":1,"version":1}
UPDATE items SET version = 2;
-- @wait
-- @stop
-- @redis CONFIG RESETSTAT
-- @restore sinks
-- With Tailrace stopped, only the held batch can run an EXEC.
-- @until redis EVAL "return redis.call('INFO', 'commandstats'):find('cmdstat_exec') ~= nil" 0
-- @has item:1 = {"id":1,"version":2}
-- @start
