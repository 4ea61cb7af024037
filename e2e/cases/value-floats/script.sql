-- The shortest number that reads back the same at the column's width. A server prints only six digits of a FLOAT.
CREATE TABLE items (id INT PRIMARY KEY, f FLOAT, d DOUBLE, scaled FLOAT(7,3), z DOUBLE ZEROFILL);
-- @start
INSERT INTO items VALUES
  (1, 0.1, 0.1, 1234.567, 1.5),
  (2, 3.4028234e38, 1.7976931348623157e308, -0.001, 0),
  (3, -1.17549435e-38, -2.2250738585072014e-308, 0, 1e20),
  (4, 16777216, 9007199254740992, NULL, NULL),
  (5, 1.2345678, 0.30000000000000004, NULL, NULL),
  (6, 1e-45, 5e-324, NULL, NULL);
