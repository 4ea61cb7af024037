-- @modes file gtid
CREATE TABLE items (id INT PRIMARY KEY, name VARCHAR(9));
INSERT INTO items VALUES (1, 'a');
-- @start
SET sql_log_bin = 0;
ALTER TABLE items ADD colour VARCHAR(9) DEFAULT 'red' AFTER id;
SET sql_log_bin = 1;
INSERT INTO items VALUES (2, 'blue', 'b');
-- @resynced without a statement in the log|schema change
