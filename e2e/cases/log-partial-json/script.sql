-- @flavors mysql-8 mysql-9
CREATE TABLE items (id INT PRIMARY KEY, untouched JSON, doc JSON);
INSERT INTO items VALUES (1, '[1]', JSON_OBJECT('a', 1, 'b', 2, 'c', 3, 'pad', REPEAT('x', 200)));
-- @start
SET binlog_row_value_options = PARTIAL_JSON;
UPDATE items SET doc = JSON_REMOVE(JSON_SET(doc, '$.a', 10, '$.b', 20), '$.c');
