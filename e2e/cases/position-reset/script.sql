-- The new log grows past the old position, under the same file name and the same GTIDs.
-- @modes file gtid
CREATE TABLE items (id INT PRIMARY KEY);
CREATE TABLE busy (id INT AUTO_INCREMENT PRIMARY KEY, body TEXT);
-- @reset-log
-- @start
INSERT INTO items VALUES (1), (2);
-- @wait
-- @stop
DELETE FROM items WHERE id = 1;
-- @reset-log
INSERT INTO items VALUES (3), (4);
-- @repeat 10 INSERT INTO busy (body) VALUES (REPEAT('x', 1000))
-- @start
-- @resynced reset
-- The same again, under a running Tailrace.
-- @reset-log
DELETE FROM items WHERE id = 4;
-- @until lacks item:4
-- @wait
-- @may-resync reset|lacks transactions
