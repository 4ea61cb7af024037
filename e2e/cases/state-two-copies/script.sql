-- A second process is refused, whether it shares the state folder or has its own.
-- @sinks redis
CREATE TABLE items (id INT PRIMARY KEY);
-- @start
-- @run 1 run
-- @says another
-- @instance copy
-- @run 1 run --once
-- @says another Tailrace is writing the same keys
-- @instance main
INSERT INTO items VALUES (1);
