CREATE TABLE items (id INT PRIMARY KEY, name VARCHAR(9));
INSERT INTO items VALUES (1, 'a'), (2, 'b'), (3, 'c');
-- @start
UPDATE items SET id = id + 1 ORDER BY id DESC;
