-- The keys differ by microseconds, and include zero dates and negative times.
SET sql_mode = '';
-- @source {max_read_rate: 200}
CREATE TABLE items (id INT NOT NULL, a DATETIME(6), b TIME(1), c TIMESTAMP(6), PRIMARY KEY (a, b, c));
INSERT INTO items SELECT n, IF(n % 2, '0000-00-00', '2027-01-31 12:00:00.000001'), SEC_TO_TIME(n % 3 - 1.5), '2027-01-31 12:00:00' + INTERVAL n MICROSECOND FROM util.numbers WHERE n <= 60;
-- @start
