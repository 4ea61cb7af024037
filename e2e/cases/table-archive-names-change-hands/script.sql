-- A deleted row's values follow their columns through a swap of names, and past a dropped column.
-- @sinks mysql
-- @stream-only
CREATE TABLE items (id INT PRIMARY KEY, x VARCHAR(9), y VARCHAR(9), z VARCHAR(9) NOT NULL);
INSERT INTO items VALUES (1, 'x1', 'y1', 'z1'), (2, 'x2', 'y2', 'z2');
-- @start
DELETE FROM items WHERE id = 2;
ALTER TABLE items CHANGE x y VARCHAR(9), CHANGE y x VARCHAR(9);
ALTER TABLE items DROP z, CHANGE x z VARCHAR(9);
INSERT INTO items VALUES (3, 'x3', 'y3');
-- @resynced schema change
