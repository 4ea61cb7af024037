-- A FLOAT does not equal its own shortest decimal.
-- @source {max_read_rate: 200}
CREATE TABLE items (id INT NOT NULL, a FLOAT, b DOUBLE, PRIMARY KEY (a, b));
INSERT INTO items SELECT n, 0.1 * (1 + n % 2), 1e0 + n * 2.220446049250313e-16 FROM util.numbers WHERE n <= 60;
-- @start
