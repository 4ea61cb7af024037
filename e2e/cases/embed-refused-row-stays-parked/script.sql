-- A change to a column that the rule does not read leaves a refused row refused.
-- @sinks redis-string
CREATE TABLE items (id INT PRIMARY KEY, n VARCHAR(9), seen INT);
INSERT INTO items VALUES (1, 'abc', 0);
-- @start
UPDATE items SET seen = 1;
-- @wait
-- @run 0 rejects
-- @says shop.items\[1\]
UPDATE items SET n = '5';
-- @wait
-- @run 0 rejects
-- @says No rows
