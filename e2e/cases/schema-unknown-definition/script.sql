-- Tailrace has never seen the table that is swapped in, and by now it has changed again.
-- It must not guess the names of the columns in between.
CREATE TABLE items (id INT PRIMARY KEY, a VARCHAR(9), b VARCHAR(9));
CREATE TABLE next (id INT PRIMARY KEY, b VARCHAR(9), a VARCHAR(9));
-- @start
-- @stop
RENAME TABLE items TO previous, next TO items;
INSERT INTO items VALUES (1, 'b', 'a');
ALTER TABLE items MODIFY b VARCHAR(9) AFTER a;
INSERT INTO items VALUES (2, 'a', 'b');
-- @start
-- @resynced swapped|not known
-- @never-printed "a":"b"
