-- Each such key adds a hidden column.
-- @flavors mariadb
CREATE TABLE items (id INT PRIMARY KEY, url TEXT, name VARCHAR(2000), UNIQUE (url));
-- @start
INSERT INTO items VALUES (1, 'a', 'x'), (2, 'b', 'y');
ALTER TABLE items ADD UNIQUE (name);
UPDATE items SET url = 'c' WHERE id = 2;
