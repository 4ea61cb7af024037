-- InnoDB does not log what a cascade does. While Tailrace runs it finds the rows without a resync.
CREATE TABLE users (id INT PRIMARY KEY);
CREATE TABLE orders (id INT PRIMARY KEY, user INT, FOREIGN KEY (user) REFERENCES users (id) ON DELETE CASCADE);
CREATE TABLE posts (id INT PRIMARY KEY, user INT, FOREIGN KEY (user) REFERENCES users (id) ON DELETE SET NULL);
INSERT INTO users VALUES (1), (2), (3);
INSERT INTO orders VALUES (1, 1), (2, 1), (3, 2), (4, 2);
INSERT INTO posts VALUES (1, 1), (2, 2);
-- @start
BEGIN;
INSERT INTO orders VALUES (5, 1);
UPDATE orders SET user = 1 WHERE id = 4;
UPDATE orders SET user = 2 WHERE id = 2;
DELETE FROM users WHERE id = 1;
COMMIT;
DELETE FROM users WHERE id = 3;
