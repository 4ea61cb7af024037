-- The checkpoint keeps up with a log that holds nothing for the rules.
-- @modes file gtid replica
CREATE TABLE items (id INT PRIMARY KEY);
CREATE TABLE busy (id INT PRIMARY KEY);
INSERT INTO items VALUES (1);
-- @start
INSERT INTO busy VALUES (1);
FLUSH BINARY LOGS;
INSERT INTO busy VALUES (2);
-- @purge-log
-- @kill
INSERT INTO items VALUES (2);
-- @start
