-- Chunks end inside runs of equal leading parts, on both sides of 2^63.
-- @source {max_read_rate: 200}
CREATE TABLE items (id INT NOT NULL, a BIGINT UNSIGNED, b DECIMAL(30,10), c BIT(8), PRIMARY KEY (a, b, c));
INSERT INTO items SELECT n, 9223372036854775806 + CAST(n % 3 AS UNSIGNED), 12345678901234567890 + (n % 4) * 0.0000000001, n FROM util.numbers WHERE n <= 60;
-- @start
