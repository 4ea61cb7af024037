-- A missing table gets the columns that go out, the key and the indexes, but no constraints.
-- @sinks mysql
CREATE TABLE makers (id INT PRIMARY KEY);
CREATE TABLE items (id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY, code VARCHAR(9) COLLATE latin1_general_cs NOT NULL UNIQUE,
  maker INT, secret TEXT, sold BOOL, area POLYGON, price DECIMAL(8,3), twice DECIMAL(9,3) AS (price * 2),
  KEY (maker, secret(9)), FOREIGN KEY (maker) REFERENCES makers (id));
-- @run 0 check
-- @says the table item will be made
-- @start
SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO';
INSERT INTO items (id, code, price) VALUES (0, 'a', 1.005);
-- @wait
-- @session target
-- @true SELECT (SELECT GROUP_CONCAT(COLUMN_NAME ORDER BY ORDINAL_POSITION) FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = '$B' AND TABLE_NAME = 'item') = 'id,sku,maker,sold,area,price,twice,gross'
-- @true SELECT (SELECT GROUP_CONCAT(COLLATION_NAME, IS_NULLABLE ORDER BY ORDINAL_POSITION) FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = '$B' AND TABLE_NAME = 'item') = 'latin1_general_csNO'
-- @true SELECT (SELECT GROUP_CONCAT(COLUMN_TYPE, EXTRA ORDER BY ORDINAL_POSITION) FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = '$B' AND TABLE_NAME = 'item') LIKE 'bigint% unsigned,varchar(9),int%,tinyint(1),polygon,decimal(8,3),decimal(9,3),decimal(65,5)'
-- @true SELECT GROUP_CONCAT(COLUMN_NAME, NON_UNIQUE ORDER BY COLUMN_NAME) = 'id0,maker1,sku1' FROM information_schema.STATISTICS WHERE TABLE_SCHEMA = '$A' AND TABLE_NAME = 'item'
-- @true SELECT COUNT(*) = 0 FROM information_schema.REFERENTIAL_CONSTRAINTS WHERE CONSTRAINT_SCHEMA = '$A'
