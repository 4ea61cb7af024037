-- The promoted replica never got row 2. MariaDB gives that transaction's number to another.
-- @modes gtid
CREATE TABLE items (id INT PRIMARY KEY);
-- @standby
-- @start
INSERT INTO items VALUES (1);
-- @promote
INSERT INTO items VALUES (2);
-- @wait
-- @session standby
INSERT INTO items VALUES (3);
INSERT INTO items VALUES (4);
-- @failover
-- @resynced lacks transactions
