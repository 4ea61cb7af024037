-- Columns that the log leaves out look like NULL.
CREATE TABLE items (id INT PRIMARY KEY, name VARCHAR(9) DEFAULT 'default', body TEXT, stock INT DEFAULT 1);
INSERT INTO items VALUES (1, 'a', 'text', 1), (2, 'b', 'text', 1), (3, 'c', 'text', 1), (4, 'd', 'text', 1), (5, 'e', 'text', 1);
-- @start
SET binlog_row_image = MINIMAL;
UPDATE items SET name = 'z' WHERE id = 1;
DELETE FROM items WHERE id = 2;
UPDATE items SET id = 30 WHERE id = 3;
UPDATE items SET stock = 0 WHERE id = 4;
INSERT INTO items (id) VALUES (6);
SET binlog_row_image = NOBLOB;
UPDATE items SET name = 'y' WHERE id = 5;
