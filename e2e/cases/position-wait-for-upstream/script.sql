-- The write has not reached the replica that Tailrace reads.
-- @modes replica
CREATE TABLE items (id INT PRIMARY KEY);
-- @start
-- @session followed
LOCK TABLES items READ;
-- @session main
INSERT INTO items VALUES (1);
-- @remember
-- @run 0 wait
-- @run 1 wait --gtid $GTIDS --timeout 300ms
-- @lacks item:1
-- @session followed
UNLOCK TABLES;
-- @run 0 wait --gtid $GTIDS
-- @has item:1 = {"id":1}
