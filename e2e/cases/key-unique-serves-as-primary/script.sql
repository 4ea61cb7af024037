-- @sinks redis
CREATE TABLE items (maybe INT UNIQUE, code VARCHAR(9) NOT NULL UNIQUE);
INSERT INTO items VALUES (NULL, 'a'), (NULL, 'b');
-- @start
UPDATE items SET code = 'c' WHERE code = 'b';
