-- A document that the mapping refuses is parked and its old version removed, while the rest flow.
-- @sinks elasticsearch
CREATE TABLE items (id INT PRIMARY KEY, size VARCHAR(9));
INSERT INTO items VALUES (1, '1'), (2, '2');
-- @start
UPDATE items SET size = IF(id = 1, 'large', '3');
-- @wait
-- @lacks 1
-- @has 2 = {"id":2,"size":"3"}
-- @run 0 rejects
-- @says shop.items\[1\].*size
UPDATE items SET size = '4' WHERE id = 1;
-- @wait
-- @run 0 rejects
-- @says No rows
