-- The server's order of these keys is not that of their bytes.
-- @source {max_read_rate: 750}
CREATE TABLE items (id VARCHAR(9) PRIMARY KEY, n INT);
INSERT INTO items SELECT CONCAT(ELT(1 + (n - 1) DIV 500, 'a', 'B', 'c'), n), n FROM util.numbers WHERE n <= 1500;
-- @launch
-- @until copied 1000
-- @kill
-- At this rate, a backfill that started over would not get that far.
-- @source {max_read_rate: 1}
-- @launch
-- @until copied 200
-- @kill
-- @source {max_read_rate: 0}
-- @start
