CREATE TABLE items (id INT PRIMARY KEY, a VARCHAR(9), b VARCHAR(9));
-- @start
-- @stop
INSERT INTO items VALUES (1, 'first', 'second');
ALTER TABLE items CHANGE a b VARCHAR(9), CHANGE b a VARCHAR(9);
INSERT INTO items VALUES (2, 'first', 'second');
-- @start
-- @resynced schema change
