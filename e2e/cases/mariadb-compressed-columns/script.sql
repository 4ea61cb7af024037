-- @flavors mariadb
CREATE TABLE items (id INT PRIMARY KEY, v VARCHAR(255) COMPRESSED CHARSET latin1, t TEXT COMPRESSED, b BLOB COMPRESSED);
-- @start
INSERT INTO items VALUES (1, REPEAT('é', 255), REPEAT('ab', 5000), REPEAT('abc', 100)), (2, 'short', '', x'FF00');
SET column_compression_zlib_wrap = ON;
INSERT INTO items VALUES (3, NULL, REPEAT('cd', 5000), NULL);
