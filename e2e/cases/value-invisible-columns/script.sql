-- @flavors mysql-8 mysql-9 mariadb
CREATE TABLE items (id INT PRIMARY KEY, hidden INT INVISIBLE DEFAULT 5, name VARCHAR(9));
-- @start
INSERT INTO items VALUES (1, 'a');
