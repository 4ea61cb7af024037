-- By the time Tailrace reads of it, nothing says which children there were. MySQL 9.6 logs them.
-- @flavors mysql-5 mysql-8 mariadb
CREATE TABLE users (id INT PRIMARY KEY);
CREATE TABLE orders (id INT PRIMARY KEY, user INT, FOREIGN KEY (user) REFERENCES users (id) ON DELETE CASCADE ON UPDATE CASCADE);
CREATE TABLE posts (id INT PRIMARY KEY, about INT, FOREIGN KEY (about) REFERENCES orders (id) ON DELETE SET NULL);
INSERT INTO users VALUES (1), (2);
INSERT INTO orders VALUES (1, 1), (2, 2);
INSERT INTO posts VALUES (1, 1), (2, 2);
-- @start
-- @stop
DELETE FROM users WHERE id = 1;
UPDATE users SET id = 9 WHERE id = 2;
-- @start
-- @resynced foreign key cascaded
