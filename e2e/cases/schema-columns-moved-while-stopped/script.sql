-- The log does not name columns, and today's table has them in other places.
-- @any-field-order
CREATE TABLE items (id INT PRIMARY KEY, a VARCHAR(9), b VARCHAR(9));
-- @start
-- @stop
INSERT INTO items VALUES (1, 'a1', 'b1');
ALTER TABLE items ADD extra VARCHAR(9) FIRST;
INSERT INTO items VALUES ('x', 2, 'a2', 'b2');
ALTER TABLE items MODIFY a VARCHAR(9) AFTER b;
INSERT INTO items VALUES ('x', 3, 'b3', 'a3');
-- @start
