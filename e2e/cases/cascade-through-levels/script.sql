-- No rule reads the two upper tables.
CREATE TABLE users (id INT PRIMARY KEY);
CREATE TABLE orders (id INT PRIMARY KEY, user INT, FOREIGN KEY (user) REFERENCES users (id) ON DELETE CASCADE);
CREATE TABLE items (id INT PRIMARY KEY, bought INT, FOREIGN KEY (bought) REFERENCES orders (id) ON DELETE CASCADE);
INSERT INTO users VALUES (1), (2);
INSERT INTO orders VALUES (10, 1), (20, 2);
INSERT INTO items VALUES (1, 10), (2, 10), (3, 20);
-- @start
INSERT INTO orders VALUES (11, 1);
INSERT INTO items VALUES (4, 11);
DELETE FROM users WHERE id = 1;
