-- The source's primary key moves to a new column, and the target's follows.
-- @sinks mysql
CREATE TABLE items (code VARCHAR(9) PRIMARY KEY);
INSERT INTO items VALUES ('a'), ('b'), ('c'), ('d'), ('e'), ('f');
-- @start
ALTER TABLE items DROP PRIMARY KEY, ADD id INT AUTO_INCREMENT PRIMARY KEY;
INSERT INTO items VALUES ('a', 7);
-- @resynced schema change
-- @session target
-- @true SELECT COUNT(DISTINCT id) = 7 AND COUNT(*) = 7 FROM (SELECT id FROM $A.item UNION ALL SELECT id FROM $B.item) both_shards
-- @run 0 verify
