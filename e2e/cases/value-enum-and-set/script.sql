CREATE TABLE items (id INT PRIMARY KEY, e ENUM('a,b', 'it''s', 'say "x"', 'back\\slash', '2'), s SET('a', 'b', 'c'), l ENUM('é', '€') CHARSET latin1);
-- @start
INSERT INTO items VALUES (1, 'a,b', 'a,c', 'é'), (2, 'it''s', '', '€'), (3, 'say "x"', 'c,b,a', NULL), (4, 'back\\slash', NULL, NULL), (5, 5, 'b', NULL);
SET sql_mode = '';
INSERT INTO items VALUES (6, 'not a label', 'b', NULL);
