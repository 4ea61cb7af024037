-- @flavors mariadb
-- @flags --log-bin-compress=ON --log-bin-compress-min-len=10
CREATE TABLE items (id INT PRIMARY KEY, body TEXT);
-- @start
INSERT INTO items VALUES (1, REPEAT('a', 500)), (2, REPEAT('b', 500)), (3, REPEAT('c', 500));
ALTER TABLE items MODIFY body MEDIUMTEXT COMMENT 'a statement that is long enough to be compressed';
UPDATE items SET body = REPEAT('z', 500) WHERE id = 2;
DELETE FROM items WHERE id = 3;
