-- A row that names somebody else's table, or one that cannot exist, costs only itself.
-- @sinks mysql
-- @stream-only
CREATE TABLE items (id INT PRIMARY KEY, shop VARCHAR(99));
-- @start
-- @session target
CREATE TABLE of_mine (id INT PRIMARY KEY, shop VARCHAR(99));
INSERT INTO of_mine VALUES (2, 'kept');
CREATE TABLE of_odd (other INT PRIMARY KEY);
CREATE VIEW of_view AS SELECT 1 AS id;
-- @session main
INSERT INTO items VALUES (2, 'mine'), (4, 'odd'), (6, 'view'), (8, REPEAT('中', 55)), (10, 'north');
-- @until logged a row was refused
DELETE FROM items WHERE id < 10;
-- @wait
-- @session target
-- @true SELECT GROUP_CONCAT(id, shop) = '2kept' FROM of_mine
-- @true SELECT COUNT(*) = 1 FROM of_north
DROP VIEW of_view;
DROP TABLE of_mine, of_odd;
