CREATE TABLE items (id INT PRIMARY KEY, shelf CHAR(1), stock INT);
INSERT INTO items VALUES (1, 'a', 1), (2, 'a', 1), (3, 'a', 0), (4, 'a', 1);
-- @start
UPDATE items SET stock = 0 WHERE id IN (1, 2);
-- @wait
-- @lacks a:1
UPDATE items SET stock = 5, shelf = 'b' WHERE id IN (1, 3);
UPDATE items SET stock = NULL WHERE id = 4;
UPDATE items SET shelf = 'c' WHERE id = 3;
