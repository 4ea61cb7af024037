-- The failover makes Tailrace send its set, tags and all.
-- @flavors mysql-8.4 mysql-9
-- @modes gtid
CREATE TABLE items (id INT PRIMARY KEY);
-- @standby
-- @start
SET gtid_next = 'AUTOMATIC:batch_job';
INSERT INTO items VALUES (1);
SET gtid_next = 'AUTOMATIC';
INSERT INTO items VALUES (2);
SET gtid_next = 'AUTOMATIC:other';
INSERT INTO items VALUES (3);
-- @wait
-- @printed "position":"[-0-9a-f]+:batch_job:1"
-- @stop
INSERT INTO items VALUES (4);
-- @promote
-- @failover
INSERT INTO items VALUES (5);
-- @start
