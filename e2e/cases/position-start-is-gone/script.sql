-- @modes file gtid
CREATE TABLE items (id INT PRIMARY KEY);
-- @remember
INSERT INTO items VALUES (1);
-- @purge-log
-- @source {start: {file: $FILE, pos: $POS}}
-- @run 2 run --once
-- @says cannot start there
