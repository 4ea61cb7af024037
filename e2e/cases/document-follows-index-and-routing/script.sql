-- A document is in exactly one place after its month or its routing changes, seen or unseen.
-- @sinks elasticsearch
CREATE TABLE logs (id INT PRIMARY KEY, day DATE, tenant VARCHAR(9));
INSERT INTO logs SELECT n, '2027-01-31', CONCAT('t', n) FROM util.numbers WHERE n <= 40;
-- @start
UPDATE logs SET day = '2027-02-01' WHERE id <= 10;
UPDATE logs SET tenant = NULL WHERE id BETWEEN 11 AND 20;
UPDATE logs SET tenant = 'moved' WHERE id BETWEEN 21 AND 30;
-- @no-resync
SET binlog_format = STATEMENT;
UPDATE logs SET tenant = 'unseen' WHERE id > 30;
-- @resynced statement
-- @run 0 verify
