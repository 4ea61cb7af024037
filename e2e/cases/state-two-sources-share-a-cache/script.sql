-- @sinks redis
-- @modes gtid
-- @stream-only
CREATE TABLE items (id INT PRIMARY KEY);
INSERT INTO items VALUES (1);
-- @standby
-- @promote
-- @start
-- @instance other
-- @source {url: "mysql://tailrace@$STANDBY"}
-- @rules other.yaml
-- @start
-- @session standby
TRUNCATE items;
INSERT INTO items VALUES (3);
-- @resynced truncated
-- @instance main
-- @session main
INSERT INTO items VALUES (2);
