CREATE TABLE users (id INT PRIMARY KEY, email VARCHAR(20) NOT NULL UNIQUE, n INT);
INSERT INTO users VALUES (1, 'a', 0), (2, 'b', 0), (3, 'c', 0);
-- @start
SET binlog_row_image = MINIMAL;
UPDATE users SET email = 'z' WHERE id = 1;
DELETE FROM users WHERE id = 2;
UPDATE users SET n = 1 WHERE id = 3;
-- @wait
-- @may-resync does not say what key
