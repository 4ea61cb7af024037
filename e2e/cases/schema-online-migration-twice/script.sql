-- What gh-ost does, once while Tailrace runs and once while it is stopped.
CREATE TABLE items (id INT PRIMARY KEY);
INSERT INTO items VALUES (1);
-- @start
CREATE TABLE _items_ghc (id INT PRIMARY KEY, hint VARCHAR(9));
INSERT INTO _items_ghc VALUES (1, 'heartbeat');
CREATE TABLE _items_gho LIKE items;
ALTER TABLE _items_gho ADD a INT DEFAULT 1;
INSERT INTO items VALUES (2);
INSERT INTO _items_gho (id) SELECT id FROM items;
RENAME TABLE items TO _items_del, _items_gho TO items;
INSERT INTO items (id) VALUES (3);
DROP TABLE _items_del;
-- @resynced replaced|schema change
-- @stop
CREATE TABLE _items_gho LIKE items;
ALTER TABLE _items_gho ADD b INT DEFAULT 2 FIRST;
INSERT INTO items (id) VALUES (4);
INSERT INTO _items_gho (id, a) SELECT id, a FROM items;
RENAME TABLE items TO _items_del, _items_gho TO items;
INSERT INTO items (id) VALUES (5);
-- @start
-- @resynced replaced|schema change
