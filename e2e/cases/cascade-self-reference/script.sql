CREATE TABLE items (id INT PRIMARY KEY, parent INT, FOREIGN KEY (parent) REFERENCES items (id) ON DELETE CASCADE);
INSERT INTO items VALUES (1, NULL), (2, 1), (3, 2), (4, 3), (5, NULL), (6, 5);
-- @start
INSERT INTO items VALUES (7, 4);
DELETE FROM items WHERE id = 1;
