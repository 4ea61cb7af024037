-- The rule does not start until the file says whose the entries are. Other keys are never touched.
-- @sinks redis
-- @stream-only
CREATE TABLE items (id INT PRIMARY KEY);
INSERT INTO items VALUES (1);
-- @plant item:1 = {"stale":1}
-- @plant item:2 = {"stale":1}
-- @plant item:settings = {"theirs":1}
-- @launch
-- @until state item stopped .*existing: adopt
-- @has item:1 = {"stale":1}
-- @stop
-- @rules adopt.yaml
-- @start
