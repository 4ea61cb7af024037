-- From MySQL to MariaDB, and the other way, where collations and types have other names.
-- @sinks mysql
-- @flavors mysql-8.4 mariadb
-- @other-target
CREATE TABLE items (id VARCHAR(9) PRIMARY KEY, name TEXT, doc JSON, at TIMESTAMP(3) NULL, spot POINT, bits BIT(64), tags SET('a', 'b'), wide VARCHAR(9) CHARSET utf16);
SET time_zone = '+08:00';
INSERT INTO items VALUES ('a', 'é😀\\''', '{"n": 9007199254740993}', '2027-01-31 08:00:00.120', POINT(1, 2), ~0, 'b,a', '😀');
-- @start
INSERT INTO items (id) VALUES ('b');
UPDATE items SET id = 'A' WHERE id = 'a';
-- @run 0 verify
