-- The table does not fit. A refill for each lost marker would never end, and neither would a wait.
-- @sinks redis
-- @stream-only
-- @absent-or-right
-- @redis CONFIG SET maxmemory 4mb
-- @redis CONFIG SET maxmemory-policy allkeys-random
CREATE TABLE items (id INT PRIMARY KEY, version INT, body TEXT);
INSERT INTO items SELECT n, 0, REPEAT('x', 1000) FROM util.numbers WHERE n <= 6000;
-- @start
UPDATE items SET version = 1;
-- @wait
-- @stop
-- @redis EVAL "for _, key in ipairs(redis.call('KEYS', 'tailrace:*')) do redis.call('DEL', key) end return 1" 0
DELETE FROM items WHERE id > 5000;
-- @start
-- @resynced emptied
