-- An index would take a DATETIME for UTC, so in a document it carries its offset.
-- @sinks elasticsearch
-- @flags --default-time-zone=+08:00
CREATE TABLE items (id INT PRIMARY KEY, at DATETIME(3));
-- @start
INSERT INTO items VALUES (1, '2027-01-31 12:00:00.120'), (2, '2027-07-31 12:00:00');
