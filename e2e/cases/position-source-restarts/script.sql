-- @modes file gtid
CREATE TABLE items (id INT PRIMARY KEY);
-- @start
INSERT INTO items VALUES (1);
-- @restart-mysql
INSERT INTO items VALUES (2);
-- @wait
-- MariaDB does not sync its log by default, but the kernel outlives the process.
-- @restart-mysql killed
INSERT INTO items VALUES (3);
