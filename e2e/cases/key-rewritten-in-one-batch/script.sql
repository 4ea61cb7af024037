CREATE TABLE items (id INT PRIMARY KEY, name VARCHAR(9));
-- @start
BEGIN;
INSERT INTO items VALUES (1, 'first'), (2, 'brief');
DELETE FROM items;
INSERT INTO items VALUES (1, 'second');
COMMIT;
REPLACE INTO items VALUES (3, 'a'), (3, 'b');
INSERT INTO items VALUES (3, 'c') ON DUPLICATE KEY UPDATE name = 'd';
