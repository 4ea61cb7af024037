-- @sinks redis
CREATE TABLE items (id INT PRIMARY KEY);
INSERT INTO items VALUES (1), (2);
-- @start
-- @kill
-- @lose-state
DELETE FROM items WHERE id = 1;
INSERT INTO items VALUES (3);
-- @start
