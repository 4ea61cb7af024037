-- Each kind of change to an embedded row reaches every entry that holds it, with no resync.
-- @sinks redis-string elasticsearch
CREATE TABLE brands (id INT PRIMARY KEY, name VARCHAR(9), secret INT);
CREATE TABLE products (id INT PRIMARY KEY, brand_id INT, KEY (brand_id));
CREATE TABLE tags (id INT PRIMARY KEY, label VARCHAR(9));
CREATE TABLE product_tags (product_id INT, tag_id INT, KEY (product_id), KEY (tag_id));
CREATE TABLE offers (id INT PRIMARY KEY, product_id INT, price DECIMAL(6,2), live BOOL, KEY (product_id));
INSERT INTO brands VALUES (1, 'old', 0), (2, 'gone', 0);
INSERT INTO products VALUES (1, 1), (2, 1), (3, 2), (4, NULL), (5, 3);
INSERT INTO tags VALUES (1, 'a'), (2, 'b');
INSERT INTO product_tags VALUES (1, 2), (1, 1), (2, 1);
INSERT INTO offers VALUES (1, 1, 5.00, 1), (2, 1, 3.10, 1), (3, 1, 4.20, 1), (4, 2, 1.00, 0), (5, 3, 9.99, 1);
-- @start
UPDATE brands SET name = 'new' WHERE id = 1;
DELETE FROM brands WHERE id = 2;
INSERT INTO brands VALUES (3, 'late', 0);
UPDATE tags SET label = 'A' WHERE id = 1;
DELETE FROM product_tags WHERE tag_id = 2;
DELETE FROM offers WHERE id = 2;
UPDATE offers SET live = 1 WHERE id = 4;
UPDATE offers SET product_id = 4 WHERE id = 5;
-- @wait
SET binlog_row_image = MINIMAL;
UPDATE offers SET price = 1.50 WHERE id = 4;
