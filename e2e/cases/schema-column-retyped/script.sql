-- An index keeps a field's type, and would refuse the text.
-- @sinks redis stdout
CREATE TABLE items (id INT PRIMARY KEY, price DECIMAL(5,2), code INT, name VARCHAR(9) CHARSET latin1);
INSERT INTO items VALUES (1, 1.25, 7, 'é');
-- @start
ALTER TABLE items MODIFY price DECIMAL(5,1), MODIFY code VARCHAR(9);
ALTER TABLE items CONVERT TO CHARACTER SET utf8mb4;
INSERT INTO items VALUES (2, 2.5, 'x', '😀');
-- @resynced schema change
