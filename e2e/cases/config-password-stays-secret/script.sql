-- The password holds @, #, $ and a quote. Every @run fails if it is printed.
CREATE TABLE items (id INT PRIMARY KEY);
INSERT INTO items VALUES (1);
-- @run 0 check
-- @start
-- @run 0 status --json
-- @cut source
-- @until logged retrying
-- @run 0 status
