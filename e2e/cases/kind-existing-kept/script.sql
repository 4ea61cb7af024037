-- @sinks redis
-- @stream-only
CREATE TABLE items (id INT PRIMARY KEY);
INSERT INTO items VALUES (1), (2);
-- @plant item:1 = {"stale":1}
-- @plant item:9 = {"theirs":1}
-- @start
DELETE FROM items WHERE id = 2;
ALTER TABLE items ADD size INT DEFAULT 7;
-- @resynced schema change
-- Without a sweep, nothing can remove what a TRUNCATE leaves.
TRUNCATE items;
-- @until state item gap .*truncated
-- @run 0 backfill item-$SINK
-- @resynced asked|backfill
