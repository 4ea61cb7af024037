-- Every shard has every row.
-- @sinks mysql
CREATE TABLE items (id INT PRIMARY KEY);
INSERT INTO items VALUES (1), (2);
-- @start
UPDATE items SET id = 3 WHERE id = 1;
-- @wait
-- @session target
-- @true SELECT (SELECT SUM(id) FROM $A.item) = 5 AND (SELECT SUM(id) FROM $B.item) = 5
DELETE FROM $B.item WHERE id = 2;
-- @run 1 verify
-- @says missing +item-mysql +b item/2\n.* 1 missing
-- @run 0 route item-mysql 2
-- @says ^a item\nb item\n$
