-- @modes gtid
CREATE TABLE items (id INT PRIMARY KEY);
-- @standby
-- @start
INSERT INTO items VALUES (1), (2);
-- @promote
-- @session standby
DELETE FROM items WHERE id = 1;
INSERT INTO items VALUES (3);
-- @failover
INSERT INTO items VALUES (4);
