-- The parts of the key run in opposite directions.
-- @source {max_read_rate: 200}
CREATE TABLE items (id INT NOT NULL, a INT, b VARCHAR(9), PRIMARY KEY (a DESC, b, id DESC));
INSERT INTO items SELECT n, n % 3, CONCAT('k', n % 4) FROM util.numbers WHERE n <= 60;
-- @start
