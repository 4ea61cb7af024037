-- An index on an expression adds a column that only the log shows. A generated primary key is a real one.
-- @flavors mysql-8 mysql-9
CREATE TABLE items (id INT PRIMARY KEY, name VARCHAR(9), tags JSON, INDEX ((LOWER(name))), INDEX ((CAST(tags AS UNSIGNED ARRAY))));
SET sql_generate_invisible_primary_key = ON;
CREATE TABLE notes (body VARCHAR(9));
-- @start
INSERT INTO items VALUES (1, 'A', '[1, 2]'), (2, 'B', '[]');
UPDATE items SET name = 'C', tags = '[3]' WHERE id = 2;
INSERT INTO notes VALUES ('x');
