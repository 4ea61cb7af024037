-- None of these changes what the rule puts out.
CREATE TABLE items (id INT PRIMARY KEY, junk INT, name VARCHAR(9), size ENUM('s', 'm'), note VARCHAR(9));
-- @start
-- @stop
INSERT INTO items VALUES (1, 0, 'a', 's', '');
ALTER TABLE items ADD added DATETIME DEFAULT CURRENT_TIMESTAMP AFTER id;
INSERT INTO items (id, name, size) VALUES (2, 'a', 's');
ALTER TABLE items DROP junk, CHANGE note remark TEXT;
CREATE INDEX by_name ON items (name);
INSERT INTO items (id, name, size) VALUES (3, 'a', 's');
ALTER TABLE items MODIFY id BIGINT, MODIFY name VARCHAR(300), MODIFY size ENUM('s', 'm', 'l');
INSERT INTO items (id, name, size) VALUES (5000000000, 'b', 'l');
ALTER TABLE items DROP INDEX by_name, ALTER name SET DEFAULT 'a', COMMENT 'wares', ENGINE InnoDB;
OPTIMIZE TABLE items;
ANALYZE TABLE items;
INSERT INTO items (id, size) VALUES (4, 's');
-- @start
