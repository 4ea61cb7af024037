-- An embedded table gains a column, is truncated, loses a column that the rule names, and gets it back.
-- @sinks redis-string elasticsearch
CREATE TABLE notes (id INT PRIMARY KEY, item INT, body VARCHAR(9), KEY (item));
CREATE TABLE items (id INT PRIMARY KEY);
INSERT INTO items VALUES (1), (2);
INSERT INTO notes VALUES (1, 1, 'one');
-- @start
ALTER TABLE notes ADD INDEX (body);
-- @no-resync
ALTER TABLE notes ADD stars INT DEFAULT 5;
-- @resynced schema change
-- @has i:1 = {"id":1,"notes":[{"body":"one","stars":5}]}
TRUNCATE notes;
-- @resynced truncated
-- @has i:1 = {"id":1,"notes":[]}
ALTER TABLE notes CHANGE item thing INT;
-- @until state item stopped.*item
INSERT INTO items VALUES (3);
INSERT INTO notes VALUES (1, 3, 'three', 1);
ALTER TABLE notes CHANGE thing item INT;
-- @until state item streaming
-- @resynced stopped
