CREATE TABLE items (id INT PRIMARY KEY, name VARCHAR(9));
INSERT INTO items VALUES (1, 'old'), (2, 'old');
-- @start
TRUNCATE items;
INSERT INTO items VALUES (2, 'new');
-- @resynced truncated
