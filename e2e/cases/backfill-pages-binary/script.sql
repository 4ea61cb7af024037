-- The keys are not text, and differ in trailing zeros and spaces.
-- @source {max_read_rate: 200}
CREATE TABLE items (id INT NOT NULL, a BINARY(2), b VARBINARY(40), PRIMARY KEY (a, b));
INSERT INTO items SELECT n, CHAR(254 + n % 2), CONCAT(x'FF27', REPEAT(IF(n % 4 < 2, x'00', ' '), 1 + n DIV 4)) FROM util.numbers WHERE n <= 60;
-- @start
