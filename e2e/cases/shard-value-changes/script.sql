-- A row whose shard value changes, or becomes NULL, is in exactly one table of one shard.
-- @sinks mysql
CREATE TABLE orders (id INT PRIMARY KEY, user_id BIGINT UNSIGNED);
INSERT INTO orders VALUES (1, 1), (2, 2), (3, 3);
-- @start
UPDATE orders SET user_id = 18446744073709551615 WHERE id = 2;
UPDATE orders SET user_id = NULL WHERE id = 3;
SET binlog_row_image = MINIMAL;
UPDATE orders SET user_id = 6 WHERE id = 1;
-- @wait
-- @may-resync does not say what key
-- @session target
-- @true SELECT (SELECT id FROM $A.orders_02) = 1 AND (SELECT id FROM $B.orders_03) = 2 AND (SELECT id FROM $A.orders_00) = 3 AND (SELECT COUNT(*) FROM $B.orders_01) = 0
-- @run 0 route order-mysql 18446744073709551615
-- @says ^b orders_03\n$
-- @run 2 route order-mysql seven
INSERT INTO $B.orders_01 VALUES (1, 6);
-- @run 1 verify
-- @says extra +order-mysql +b orders_01/1
-- @run 0 verify --repair
