-- @flavors mysql-9
CREATE TABLE items (id INT PRIMARY KEY, v VECTOR(3), label VARCHAR(9) CHARSET latin1);
-- @start
INSERT INTO items VALUES (1, TO_VECTOR('[0.1, -2, 3.5]'), 'é'), (2, NULL, NULL);
