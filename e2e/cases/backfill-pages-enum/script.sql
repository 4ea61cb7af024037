-- An ENUM sorts by its index and compares by its label. The capped rate makes chunks of 20 rows.
-- @source {max_read_rate: 200}
CREATE TABLE items (id INT NOT NULL, e ENUM('z', 'm', 'a', '2', '1'), s SET('y', 'x', 'w'), PRIMARY KEY (e, s, id));
INSERT INTO items SELECT n, 1 + n % 5, n % 4 FROM util.numbers WHERE n <= 60;
-- @start
