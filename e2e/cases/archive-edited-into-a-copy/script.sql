-- No edit lets a rule sweep an archive, until the file says existing: adopt.
-- @sinks redis-string elasticsearch
CREATE TABLE items (id INT PRIMARY KEY);
INSERT INTO items VALUES (1), (2);
-- @start
DELETE FROM items WHERE id = 2;
-- @wait
-- @stop
-- @rules plain.yaml
-- @run 1 run --once
-- @says only copy.*existing: adopt
-- @run 1 run --once
-- @says only copy.*existing: adopt
-- @has item:2 = {"id":2}
-- @rules adopt.yaml
-- @start
-- @resynced edited
