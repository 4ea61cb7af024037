-- A resync mends the entries that are there, and does not bring back one that has expired.
-- @sinks redis
-- @stream-only
CREATE TABLE items (id INT PRIMARY KEY, name VARCHAR(9));
INSERT INTO items VALUES (1, 'a'), (2, 'b'), (3, 'c');
-- @start
-- @stop
-- @redis DEL item:3
UPDATE items SET name = 'z';
DELETE FROM items WHERE id = 2;
-- @purge-log
-- @start
-- @resynced purged
-- @redis EVAL "local ttl = redis.call('TTL', 'item:1') return ttl > 3000 and ttl <= 3960" 0
