-- @modes gtid replica
-- @stream-only
CREATE TABLE items (id INT PRIMARY KEY);
INSERT INTO items VALUES (1);
-- @remember
INSERT INTO items VALUES (2);
FLUSH BINARY LOGS;
INSERT INTO items VALUES (3);
-- @source {start: {gtid: "$GTIDS"}}
-- @start
