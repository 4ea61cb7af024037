-- A write that cannot be undone makes the server log the rows that were rolled back.
-- With GTIDs, MySQL refuses such a transaction.
-- @modes file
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
BEGIN;
INSERT INTO items VALUES (4);
INSERT INTO audit VALUES (2);
ROLLBACK;
