CREATE TABLE items (id INT PRIMARY KEY, name VARCHAR(9));
CREATE TABLE next (name VARCHAR(9), id INT PRIMARY KEY);
INSERT INTO items VALUES (1, 'old'), (2, 'old');
INSERT INTO next VALUES ('new', 2), ('new', 3);
-- @start
RENAME TABLE items TO previous, next TO items;
INSERT INTO items VALUES ('new', 4);
INSERT INTO previous VALUES (5, 'old');
-- @resynced swapped|replaced|schema change
