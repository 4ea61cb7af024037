CREATE TABLE users (id INT PRIMARY KEY, email VARCHAR(50), password_hash CHAR(4), created DATE);
-- @start
INSERT INTO users VALUES (1, 'Ann@Example.com', 'abcd', '2027-01-31');
