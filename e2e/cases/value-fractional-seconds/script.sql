SET time_zone = '+00:00';
CREATE TABLE items (id INT PRIMARY KEY, d1 DATETIME(1), d2 DATETIME(2), d3 DATETIME(3), d4 DATETIME(4), d5 DATETIME(5), d6 DATETIME(6),
  s1 TIMESTAMP(1) NULL, s2 TIMESTAMP(2) NULL, s3 TIMESTAMP(3) NULL, s4 TIMESTAMP(4) NULL, s5 TIMESTAMP(5) NULL, s6 TIMESTAMP(6) NULL);
-- @start
SET @a = '2027-01-31 12:00:00.102031', @b = '2027-01-31 12:00:00';
INSERT INTO items VALUES (1, @a, @a, @a, @a, @a, @a, @a, @a, @a, @a, @a, @a), (2, @b, @b, @b, @b, @b, @b, @b, @b, @b, @b, @b, @b);
