-- A child may spell its parent's key in any way that the collation finds equal.
CREATE TABLE tags (name VARCHAR(9) PRIMARY KEY) COLLATE utf8mb4_general_ci;
CREATE TABLE items (id INT PRIMARY KEY, tag VARCHAR(9), FOREIGN KEY (tag) REFERENCES tags (name) ON DELETE CASCADE ON UPDATE CASCADE) COLLATE utf8mb4_general_ci;
INSERT INTO tags VALUES ('cafe'), ('tea'), ('milk');
INSERT INTO items VALUES (1, 'CAFE'), (2, 'café'), (3, 'Tea'), (4, 'milk');
-- @start
INSERT INTO items VALUES (5, 'Café'), (6, 'cafe '), (7, 'TEA');
DELETE FROM tags WHERE name = 'cafe';
UPDATE tags SET name = 'thé' WHERE name = 'tea';
