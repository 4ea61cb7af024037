-- MariaDB logs the rows that were rolled back, but not a savepoint from before the first change.
-- @flavors mariadb
CREATE TABLE items (id INT PRIMARY KEY);
CREATE TABLE audit (id INT PRIMARY KEY) ENGINE MyISAM;
-- @start
BEGIN;
INSERT INTO items VALUES (1);
SAVEPOINT here;
INSERT INTO items VALUES (2);
INSERT INTO audit VALUES (1);
ROLLBACK TO SAVEPOINT here;
INSERT INTO items VALUES (3);
COMMIT;
-- @wait
-- @no-resync
BEGIN;
SAVEPOINT first;
INSERT INTO items VALUES (4);
INSERT INTO audit VALUES (2);
ROLLBACK TO SAVEPOINT first;
INSERT INTO items VALUES (5);
COMMIT;
-- @wait
-- @may-resync savepoint
