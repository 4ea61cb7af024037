-- The index holds only the start of each value.
-- @source {max_read_rate: 200}
CREATE TABLE items (id INT NOT NULL, a VARCHAR(50), PRIMARY KEY (a(6)));
INSERT INTO items SELECT n, CONCAT(IF(n % 2, 'a', 'B'), n, ' and a tail') FROM util.numbers WHERE n <= 60;
-- @start
