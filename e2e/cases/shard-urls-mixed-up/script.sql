-- Two shards that are one database are never written, and two whose URLs are swapped are resharded.
-- @sinks mysql
CREATE TABLE items (id INT PRIMARY KEY);
INSERT INTO items VALUES (1), (2);
-- @config twins.yaml
-- @launch
-- @until state sinks retrying.*shards a and b are the same database
-- @kill
-- @config straight.yaml
-- @start
-- @stop
-- @config swapped.yaml
-- @start
-- @run 0 switch item
-- @run 0 prune --yes
-- @session target
-- @true SELECT (SELECT id FROM $A.items) = 1 AND (SELECT id FROM $B.items) = 2
