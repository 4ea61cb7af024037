-- The server, the client and Tailrace's host are each in another zone.
-- @sinks redis stdout
-- @flags --default-time-zone=+08:00
-- @env TZ=America/New_York
CREATE TABLE items (id INT PRIMARY KEY, at TIMESTAMP(3) NULL, wall DATETIME(3));
INSERT INTO items VALUES (1, '2027-01-31 20:00:00.12', '2027-01-31 20:00:00.12');
-- @start
INSERT INTO items VALUES (2, '2027-01-31 20:00:00.12', '2027-01-31 20:00:00.12');
SET time_zone = '-03:00';
INSERT INTO items VALUES (3, '2027-01-31 09:00:00.12', '2027-01-31 20:00:00.12');
