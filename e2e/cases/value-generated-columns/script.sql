CREATE TABLE items (id INT PRIMARY KEY, twice INT AS (id * 2) VIRTUAL, name VARCHAR(9), loud VARCHAR(9) AS (UPPER(name)) STORED, last INT);
-- @start
INSERT INTO items (id, name, last) VALUES (1, 'a', 7), (2, 'b', 8), (3, 'c', 9);
UPDATE items SET name = 'z' WHERE id = 2;
DELETE FROM items WHERE id = 3;
