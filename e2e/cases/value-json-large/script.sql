-- Past 64 KiB, MySQL stores a document with wider offsets, and inlines wider numbers.
CREATE TABLE items (id INT PRIMARY KEY, doc JSON);
-- @start
INSERT INTO items VALUES
  (1, CONCAT('{"a": "', REPEAT('x', 70000), '", "b": -70000, "c": [1, "y"], "d": 4000000000}')),
  (2, CONCAT('[', REPEAT('100000, "ab", ', 20000), 'null]'));
