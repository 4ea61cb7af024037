CREATE TABLE numbers (a INT, b INT, PRIMARY KEY (a, b));
CREATE TABLE texts (a VARCHAR(9), b VARCHAR(9), PRIMARY KEY (a, b));
-- @start
INSERT INTO numbers VALUES (1, 11), (11, 1);
INSERT INTO texts VALUES ('a:b', 'c'), ('a', 'b:c'), ('a%3Ab', 'c');
