-- Narrowing a rule that cannot sweep leaves entries behind, which is a gap. Dropping existing: keep adopts nothing.
-- @sinks redis-string
CREATE TABLE items (id INT PRIMARY KEY);
INSERT INTO items VALUES (1), (2);
-- @plant item:99 = {"mine":true}
-- @start
-- @stop
-- @rules narrower.yaml
-- @run 1 run --once
-- @says only copy
-- @rules plain.yaml
-- @run 1 run --once
-- @says did not write
-- @has item:99 = {"mine":true}
