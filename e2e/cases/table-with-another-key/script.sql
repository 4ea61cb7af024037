-- A table with another primary key is not written. One that takes two keys for one parks the second row.
-- @sinks mysql
CREATE TABLE items (id VARCHAR(9) COLLATE utf8mb4_bin PRIMARY KEY, n INT NOT NULL);
INSERT INTO items VALUES ('a', 1);
-- @session target
CREATE TABLE $A.item (id VARCHAR(9) COLLATE utf8mb4_general_ci PRIMARY KEY, n INT);
CREATE TABLE $B.item (id VARCHAR(9) COLLATE utf8mb4_bin, n INT PRIMARY KEY);
-- @run 1 check
-- @says (?s)may take two of the source's keys for one.*has the primary key \(n\), and the rule's is \(id\)
-- @launch
-- @until state sinks retrying.*has the primary key
DROP TABLE $B.item;
-- @wait
-- @session main
INSERT INTO items VALUES ('A', 2);
UPDATE items SET n = 3 WHERE id = 'a';
-- @wait
-- @has item:a = {"id":"a","n":3}
-- @run 0 rejects
-- @says items\["A"\].*Duplicate
UPDATE items SET id = 'b' WHERE id = 'a';
-- @wait
-- @run 0 rejects retry
-- @has item:A = {"id":"A","n":2}
