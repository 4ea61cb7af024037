CREATE TABLE users (id INT PRIMARY KEY, email VARCHAR(50) UNIQUE);
INSERT INTO users VALUES (1, 'old@example.com'), (2, 'leaves@example.com'), (3, NULL);
-- @start
UPDATE users SET email = 'new@example.com' WHERE id = 1;
UPDATE users SET email = NULL WHERE id = 2;
UPDATE users SET email = 'joins@example.com' WHERE id = 3;
