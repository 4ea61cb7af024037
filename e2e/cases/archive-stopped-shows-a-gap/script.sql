-- Rows that come and go while an archive is stopped are lost to it, and it says so.
-- @sinks redis-string
CREATE TABLE items (id INT PRIMARY KEY, n INT);
-- @start
ALTER TABLE items CHANGE n m INT;
INSERT INTO items VALUES (1, 1);
DELETE FROM items;
ALTER TABLE items CHANGE m n INT;
-- @until state item gap
-- @run 1 wait
