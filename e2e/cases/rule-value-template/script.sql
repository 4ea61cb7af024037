-- @sinks redis-string
CREATE TABLE items (id INT PRIMARY KEY, name VARCHAR(9), price DECIMAL(5,2));
-- @start
INSERT INTO items VALUES (1, 'tea', 2.5);
