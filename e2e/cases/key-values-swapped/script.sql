CREATE TABLE seats (id INT PRIMARY KEY, seat CHAR(2) NOT NULL UNIQUE);
INSERT INTO seats VALUES (1, '1A'), (2, '2B');
-- @start
BEGIN;
UPDATE seats SET seat = '--' WHERE id = 1;
UPDATE seats SET seat = '1A' WHERE id = 2;
UPDATE seats SET seat = '2B' WHERE id = 1;
COMMIT;
