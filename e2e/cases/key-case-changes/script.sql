-- To the server a and A are one key. To a sink they are two.
-- @sinks redis
CREATE TABLE items (id VARCHAR(9) PRIMARY KEY, n INT);
INSERT INTO items VALUES ('a', 1), ('b', 2);
-- @start
UPDATE items SET id = 'A' WHERE id = 'a';
-- @wait
-- @lacks item:a
-- A sweep finds a row for item:b, and must see that it has another key.
-- @stop
UPDATE items SET id = 'B' WHERE id = 'b';
-- @lose-state
-- @start
