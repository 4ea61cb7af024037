-- The rows are logged at PREPARE, long before their fate is.
-- @modes file gtid replica
CREATE TABLE items (id INT PRIMARY KEY, name VARCHAR(9));
-- @start
-- @session doomed
XA START 'doomed';
INSERT INTO items VALUES (1, 'never');
XA END 'doomed';
XA PREPARE 'doomed';
-- @session kept
XA START 'kept', 'branch', 7;
INSERT INTO items VALUES (2, 'kept');
XA END 'kept', 'branch', 7;
XA PREPARE 'kept', 'branch', 7;
-- @wait
-- @lacks item:1
-- @lacks item:2
-- @kill
-- @start
-- @lacks item:2
XA COMMIT 'kept', 'branch', 7;
-- @session doomed
XA ROLLBACK 'doomed';
XA START 'quick';
INSERT INTO items VALUES (3, 'one phase');
XA END 'quick';
XA COMMIT 'quick' ONE PHASE;
