-- A server shows these labels as ? in the table's definition.
CREATE TABLE items (id INT PRIMARY KEY, e ENUM('😀', '😢', 'why?'), s SET('🍎', '🍐', 'fig')) COLLATE utf8mb4_bin;
-- @start
INSERT INTO items VALUES (1, '😀', '🍎,fig'), (2, '😢', '🍐'), (3, 'why?', 'fig'), (4, '😀', '');
UPDATE items SET e = '😢' WHERE id = 4;
