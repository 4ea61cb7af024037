-- @modes gtid
CREATE TABLE items (id INT PRIMARY KEY);
-- @start
-- @silence source
INSERT INTO items VALUES (1);
-- @until has item:1 = {"id":1}
-- @logged silent
