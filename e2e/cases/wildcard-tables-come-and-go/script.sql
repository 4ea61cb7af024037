CREATE TABLE orders_1 (id INT PRIMARY KEY);
CREATE TABLE orders_2 LIKE orders_1;
CREATE TABLE orders_3 LIKE orders_1;
CREATE TABLE outside LIKE orders_1;
INSERT INTO orders_1 VALUES (1);
INSERT INTO orders_2 VALUES (2);
INSERT INTO orders_3 VALUES (3);
INSERT INTO outside VALUES (4);
-- @start
CREATE DATABASE shop_eu;
CREATE TABLE shop_eu.orders_1 (id INT PRIMARY KEY);
CREATE TABLE orders_old (id INT PRIMARY KEY);
INSERT INTO shop_eu.orders_1 VALUES (1);
INSERT INTO orders_old VALUES (9);
-- @wait
-- @no-resync
DROP TABLE orders_2;
RENAME TABLE orders_3 TO retired, outside TO orders_4;
-- @resynced dropped or renamed|swapped|replaced
-- @stop
CREATE TABLE orders_5 LIKE orders_1;
INSERT INTO orders_5 VALUES (5);
RENAME TABLE orders_5 TO orders_6;
-- @start
-- @resynced dropped or renamed|swapped|replaced|new to the rule
