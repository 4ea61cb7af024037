-- SQL values inside a document come out as the server prints them.
-- @flavors mysql
CREATE TABLE items (id INT PRIMARY KEY, doc JSON);
CREATE TABLE blobs (b BLOB);
INSERT INTO blobs VALUES (x'FF00');
-- @start
INSERT INTO items VALUES
  (1, JSON_ARRAY(CAST(12.5 AS DECIMAL(6,2)), -12345678901234567890.0000000001, 0.5)),
  (2, JSON_ARRAY(DATE '2027-01-31', TIMESTAMP '2027-01-31 12:00:00.12', CAST('-23:59:59' AS TIME), CAST('-00:00:01.5' AS TIME(1)))),
  (3, (SELECT JSON_OBJECT('b', b) FROM blobs)),
  (4, '[1e15, 1e-15, 1e-16, 1234567890123456.5]');
