-- @flags --binlog-checksum=NONE
CREATE TABLE items (id INT PRIMARY KEY, name VARCHAR(9));
-- @start
INSERT INTO items VALUES (1, 'a');
-- @wait
-- @stop
FLUSH BINARY LOGS;
INSERT INTO items VALUES (2, 'a');
SET GLOBAL binlog_checksum = CRC32;
INSERT INTO items VALUES (3, 'a');
-- @start
SET GLOBAL binlog_checksum = NONE;
INSERT INTO items VALUES (4, 'a');
