-- Tables that into makes from values follow DDL too. A sweep leaves alone one that was never written to.
-- @sinks mysql
CREATE TABLE items (id INT PRIMARY KEY, shop VARCHAR(99));
INSERT INTO items VALUES (1, 'x`; DROP TABLE y'), (2, 'north'), (3, 'south'), (4, REPEAT('long', 20));
-- @start
-- @run 0 rejects
-- @says items\[4\].*must have 1 to 64 characters
DELETE FROM items WHERE id = 4;
UPDATE items SET shop = 'north' WHERE id = 3;
ALTER TABLE items ADD size INT;
-- @session target
CREATE TABLE of_theirs (id INT PRIMARY KEY);
INSERT INTO of_theirs VALUES (7);
-- @run 0 backfill item-mysql
-- @resynced schema change|asked
-- @true SELECT COUNT(*) = 1 FROM of_theirs
DROP TABLE of_theirs;
