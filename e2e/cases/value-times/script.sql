-- Each number of fractional digits has its own layout in the log, and negative times borrow from the seconds.
CREATE TABLE items (id INT PRIMARY KEY, t0 TIME, t1 TIME(1), t2 TIME(2), t3 TIME(3), t4 TIME(4), t5 TIME(5), t6 TIME(6));
-- @start
INSERT INTO items VALUES
  (1, '838:59:59', '01:02:03.1', '01:02:03.12', '01:02:03.123', '01:02:03.1234', '01:02:03.12345', '01:02:03.123456'),
  (2, '-838:59:59', '-00:00:01.5', '-00:00:00.01', '-100:00:00.001', '-00:00:59.9999', '-00:00:00.00001', '-838:59:58.999999'),
  (3, '00:00:00', '-00:00:01', '-00:01:00', '-01:00:00', '00:00:00', '-00:00:01', '-00:00:01');
