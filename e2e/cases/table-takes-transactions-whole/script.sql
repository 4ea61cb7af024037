-- Each transaction moves money between 2,000 accounts, and a reader never sees part of one.
-- @sinks mysql
CREATE TABLE accounts (id INT PRIMARY KEY, balance INT);
INSERT INTO accounts SELECT n, 0 FROM util.numbers WHERE n <= 2000;
-- @start
-- @session target
-- @always SELECT MIN(ABS(balance)) = MAX(ABS(balance)) AND SUM(balance) = 0 FROM account
-- @session main
-- @repeat 60 UPDATE accounts SET balance = balance + IF(id <= 1000, 1, -1)
