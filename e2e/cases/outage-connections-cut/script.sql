CREATE TABLE items (id INT PRIMARY KEY);
-- @start
INSERT INTO items VALUES (1);
-- @cut source
INSERT INTO items VALUES (2);
-- @cut sinks
INSERT INTO items VALUES (3);
