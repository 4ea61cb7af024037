-- The protocol splits a message at 16 MiB.
-- @flags --max-allowed-packet=128M
-- @modes gtid
CREATE TABLE items (id INT PRIMARY KEY, body LONGTEXT, tail INT);
-- @start
INSERT INTO items VALUES (1, REPEAT('0123456789', 1700000), 7), (2, 'small', 8);
