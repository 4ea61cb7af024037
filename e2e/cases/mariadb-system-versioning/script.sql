-- History rows are in the log, and must not come out. A delete is logged as an update.
-- @flavors mariadb
CREATE TABLE items (id INT PRIMARY KEY, name VARCHAR(9)) WITH SYSTEM VERSIONING;
-- @start
INSERT INTO items VALUES (1, 'a'), (2, 'b'), (3, 'c');
UPDATE items SET name = 'z' WHERE id = 1;
DELETE FROM items WHERE id = 2;
UPDATE items SET id = 4 WHERE id = 3;
DELETE HISTORY FROM items;
