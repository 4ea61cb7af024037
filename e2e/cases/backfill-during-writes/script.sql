-- Rows are changed both behind the backfill and ahead of it.
-- @modes file gtid replica
-- @source {max_read_rate: 1500}
CREATE TABLE items (id INT PRIMARY KEY, v INT);
INSERT INTO items SELECT n, 0 FROM util.numbers WHERE n <= 1000;
-- @launch
-- @until copied 100
DELETE FROM items WHERE id BETWEEN 51 AND 150 OR id > 900;
UPDATE items SET id = id + 1000 WHERE id <= 50;
UPDATE items SET id = id - 850 WHERE id BETWEEN 851 AND 900;
-- @repeat 50 UPDATE items SET v = v + 1
INSERT INTO items VALUES (100, 50);
