-- Each shard's table changes as the source's does, with rows between the changes.
-- @sinks mysql
CREATE TABLE items (id INT PRIMARY KEY, name VARCHAR(9), old INT, size VARCHAR(9), KEY (name));
INSERT INTO items SELECT n, 'a', n, '5' FROM util.numbers WHERE n <= 4;
-- @start
-- @stop
ALTER TABLE items ADD made DATE NOT NULL DEFAULT '2027-01-31' FIRST;
INSERT INTO items VALUES ('2027-01-31', 5, 'a', 5, '5');
ALTER TABLE items CHANGE name title VARCHAR(20) COLLATE utf8mb4_bin;
INSERT INTO items VALUES ('2027-01-31', 6, 'a', 6, '5');
ALTER TABLE items DROP old, MODIFY size TINYINT NOT NULL AFTER made, MODIFY id BIGINT;
INSERT INTO items VALUES ('2027-01-31', 5, 5000000000, 'twelve chars');
-- @start
-- @resynced schema change
-- @session target
-- @true SELECT (SELECT GROUP_CONCAT(COLUMN_NAME, ' ', DATA_TYPE ORDER BY ORDINAL_POSITION) FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = '$A' AND TABLE_NAME = 'item') = 'made date,size tinyint,id bigint,title varchar'
-- @true SELECT (SELECT GROUP_CONCAT(IS_NULLABLE, COLLATION_NAME ORDER BY ORDINAL_POSITION) FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = '$B' AND TABLE_NAME = 'item') = 'YESutf8mb4_bin'
-- @true SELECT COUNT(*) = 2 FROM information_schema.STATISTICS WHERE TABLE_SCHEMA IN ('$A', '$B') AND COLUMN_NAME = 'title'
