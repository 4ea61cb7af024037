-- @flavors mysql-8 mysql-9 mariadb
CREATE TABLE items (id INT PRIMARY KEY, doc JSON);
-- @start
INSERT INTO items VALUES (1, '[1.0, -0.0, 100000000000000.0]');
