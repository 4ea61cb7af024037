-- A column grows past what its index can hold, in the primary key too.
-- @sinks mysql
CREATE TABLE items (id VARCHAR(9) PRIMARY KEY, n INT NOT NULL, a VARCHAR(9), b VARCHAR(9), KEY a (a), KEY b (b, n));
INSERT INTO items VALUES ('one', 0, 'a', 'b');
-- @start
ALTER TABLE items DROP KEY a, DROP KEY b, MODIFY a TEXT, MODIFY b VARCHAR(1000), ADD KEY (b(10));
ALTER TABLE items DROP PRIMARY KEY, MODIFY id TEXT NOT NULL, ADD PRIMARY KEY (id(20));
INSERT INTO items VALUES ('two', 2, REPEAT('a', 2000), REPEAT('b', 1000));
-- @wait
-- @session target
-- @true SELECT SUM(LENGTH(a) + LENGTH(b)) = 3002 FROM item
-- @run 0 verify
