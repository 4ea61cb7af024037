-- Row 2 came and went in the purged log. Only an operator can accept its loss.
-- @sinks redis
-- @stream-only
CREATE TABLE items (id INT PRIMARY KEY);
INSERT INTO items VALUES (1);
-- @start
-- @stop
INSERT INTO items VALUES (2), (3);
DELETE FROM items WHERE id < 3;
-- @purge-log
-- @launch
-- @until state item gap
INSERT INTO items VALUES (4);
-- @until has item:4 = {"id":4}
-- @run 1 wait
-- @says tailrace backfill
-- @run 0 backfill item-$SINK
-- @resynced purged|asked|backfill
-- @state item streaming
