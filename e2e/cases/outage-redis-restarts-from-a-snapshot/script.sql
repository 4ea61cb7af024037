-- @sinks redis
CREATE TABLE items (id INT PRIMARY KEY, name VARCHAR(9));
INSERT INTO items VALUES (1, 'old'), (2, 'old');
-- @start
-- @redis SAVE
UPDATE items SET name = 'new';
DELETE FROM items WHERE id = 2;
-- @wait
-- @restart-redis
-- @until holds expected.txt
-- @may-resync older data
