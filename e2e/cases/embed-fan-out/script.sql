-- One row is in many entries. Other changes go ahead of the work that it causes, which survives kill -9.
-- @sinks redis-string elasticsearch
CREATE TABLE brands (id INT PRIMARY KEY, name VARCHAR(9));
CREATE TABLE products (id INT PRIMARY KEY, brand_id INT, KEY (brand_id));
INSERT INTO brands VALUES (1, 'old'), (2, 'old');
INSERT INTO products SELECT n, 1 FROM util.numbers;
INSERT INTO products VALUES (10001, 2);
-- @start
-- @stop
-- @source {max_read_rate: 1000}
-- @start
UPDATE brands SET name = 'new' WHERE id = 1;
-- @until copied 200
UPDATE brands SET name = 'quick' WHERE id = 2;
-- @until has p:10001 = {"brand":{"name":"quick"}}
-- @has p:10000 = {"brand":{"name":"old"}}
-- @kill
-- @source {max_read_rate: 0}
-- @start
