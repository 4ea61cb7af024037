-- The sink remembers which keys are an archive, so a rule of another name does not sweep them either.
-- @sinks redis-string
CREATE TABLE items (id INT PRIMARY KEY);
INSERT INTO items VALUES (1);
-- @start
DELETE FROM items;
-- @wait
-- @stop
-- @rules renamed.yaml
-- @run 1 run --once
-- @says only copy.*existing: adopt
-- @has item:1 = {"id":1}
