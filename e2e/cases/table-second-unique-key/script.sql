-- A unique key on the target never costs another row, and does not stop rows from trading values.
-- @sinks mysql
CREATE TABLE items (id INT PRIMARY KEY, code VARCHAR(9) UNIQUE);
INSERT INTO items VALUES (2, 'x'), (4, 'y');
-- @session target
CREATE TABLE item (id INT AUTO_INCREMENT PRIMARY KEY, code VARCHAR(9) UNIQUE, own DECIMAL(4,2));
INSERT INTO item VALUES (100, 'theirs', 1);
-- @start
UPDATE item SET own = id / 8 WHERE id < 100;
-- @session main
BEGIN;
UPDATE items SET code = 'spare' WHERE id = 2;
UPDATE items SET code = 'x' WHERE id = 4;
UPDATE items SET code = 'y' WHERE id = 2;
COMMIT;
INSERT INTO items VALUES (6, 'theirs'), (8, 'z');
-- @wait
-- @session target
-- @true SELECT GROUP_CONCAT(id, code, IFNULL(own, '') ORDER BY id) = '2y0.25,4x0.50,8z,100theirs1.00' FROM item
-- @run 0 rejects
-- @says items\[6\].*Duplicate entry
