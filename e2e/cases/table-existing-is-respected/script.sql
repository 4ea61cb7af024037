-- A table of the user's keeps its types and its own columns. What it would round or cut is parked.
-- @sinks mysql
CREATE TABLE items (id INT PRIMARY KEY, name VARCHAR(20), price DECIMAL(8,3), seen DATETIME(3), weight DOUBLE, state VARCHAR(9));
-- @session target
CREATE TABLE item (id BIGINT PRIMARY KEY, name VARCHAR(4) DEFAULT 'none' COMMENT 'mine', price DECIMAL(8,2), seen DATETIME,
  weight FLOAT, state ENUM('new', 'sold'), own INT NOT NULL);
-- @run 1 check
-- @says shard a: .*item needs a value for own
ALTER TABLE item ALTER own SET DEFAULT 0;
-- @run 0 check
-- @says item.price is decimal\(8,2\) NULL and cannot hold every decimal\(8,3\)
-- @start
-- @session main
INSERT INTO items VALUES (0, 'fits', 1.5, '2027-01-31 12:00:00', 0.5, 'new');
INSERT INTO items (id, name) VALUES (2, 'too long'), (4, 'four '), (6, 'ok');
INSERT INTO items (id, price) VALUES (8, 1.005);
INSERT INTO items (id, seen) VALUES (10, '2027-01-31 12:00:00.5');
INSERT INTO items (id, weight) VALUES (12, 0.123456789);
INSERT INTO items (id, state) VALUES (14, 'NEW'), (16, '1');
-- @wait
-- @session target
-- @true SELECT GROUP_CONCAT(id ORDER BY id) = '0,6' FROM item
UPDATE item SET own = 9;
-- @run 0 rejects
-- @says (?s)items\[10\].*items\[12\].*items\[14\].*items\[16\].*items\[2\].*items\[4\].*items\[8\].*price
-- @session main
DELETE FROM items WHERE id NOT IN (0, 6);
UPDATE items SET name = 'no longer' WHERE id = 6;
-- The old row stays, so wait fails.
-- @run 1 wait
ALTER TABLE items MODIFY name VARCHAR(30), DROP weight;
-- @wait
-- @session target
-- @true SELECT GROUP_CONCAT(name, own, IFNULL(weight, '') ORDER BY id) = 'fits9,no longer9' FROM item
-- @true SELECT COLUMN_COMMENT = 'mine' AND COLUMN_DEFAULT LIKE '%none%' FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = '$A' AND COLUMN_NAME = 'name'
-- @run 0 verify
