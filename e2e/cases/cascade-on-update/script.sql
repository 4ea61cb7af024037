-- The cascade changes the children's own keys, twice, and goes on to their children.
-- MySQL 9.6 refuses such an update.
-- @flavors mysql-5 mysql-8 mariadb
CREATE TABLE orders (id INT PRIMARY KEY);
CREATE TABLE items (bought INT, line INT, PRIMARY KEY (bought, line), FOREIGN KEY (bought) REFERENCES orders (id) ON UPDATE CASCADE);
CREATE TABLE notes (id INT PRIMARY KEY, bought INT, line INT, FOREIGN KEY (bought, line) REFERENCES items (bought, line) ON UPDATE CASCADE);
INSERT INTO orders VALUES (1), (2);
INSERT INTO items VALUES (1, 1), (1, 2), (2, 1);
INSERT INTO notes VALUES (1, 1, 2);
-- @start
UPDATE orders SET id = 5 WHERE id = 1;
UPDATE orders SET id = 7 WHERE id = 5;
