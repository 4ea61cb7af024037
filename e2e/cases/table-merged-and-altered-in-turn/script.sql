-- Tables are merged into one, get the same ALTER one after another, and come and go.
-- @sinks mysql
CREATE TABLE part_1 (id INT PRIMARY KEY, old INT NOT NULL, name VARCHAR(4) NOT NULL);
CREATE TABLE part_2 LIKE part_1;
CREATE TABLE part_3 LIKE part_1;
INSERT INTO part_1 VALUES (1, 1, 'one');
INSERT INTO part_2 VALUES (1, 2, 'two');
INSERT INTO part_3 VALUES (1, 3, 'gone');
-- @rules unkeyed.yaml
-- @run 2 check
-- @says primary_key: \[_db, _table, id\]
-- @rules rules.yaml
-- @start
DROP TABLE part_3;
ALTER TABLE part_1 DROP old, ADD size INT NOT NULL DEFAULT 5, CHANGE name title VARCHAR(9) NOT NULL;
INSERT INTO part_1 VALUES (2, 'very long', 6);
INSERT INTO part_2 VALUES (2, 7, 'late');
-- @wait
-- @has part_1:1 = {"id":1,"old":null,"name":null,"title":"one","size":5}
-- @has part_2:2 = {"id":2,"old":7,"name":"late","title":null,"size":null}
ALTER TABLE part_2 DROP old, ADD size INT NOT NULL DEFAULT 5, CHANGE name title VARCHAR(9) NOT NULL;
CREATE TABLE part_4 LIKE part_1;
INSERT INTO part_4 VALUES (1, 'new', 1);
-- @resynced schema change|dropped
