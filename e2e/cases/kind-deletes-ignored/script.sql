-- An archive keeps what the source deletes, and no resync sweeps it.
-- @stream-only
CREATE TABLE items (id INT PRIMARY KEY, name VARCHAR(9));
INSERT INTO items VALUES (1, 'a'), (2, 'b');
-- @start
DELETE FROM items WHERE id = 1;
TRUNCATE items;
INSERT INTO items VALUES (3, 'c');
ALTER TABLE items ADD size INT DEFAULT 7;
-- @resynced schema change
-- @run 0 backfill item-$SINK
-- @resynced asked|backfill
