-- MySQL 5.7 refuses this with GTIDs.
-- @flavors mysql-8 mysql-9 mariadb
CREATE TABLE orders_1 (id INT PRIMARY KEY);
-- @start
CREATE TABLE orders_2 (PRIMARY KEY (id)) SELECT n AS id FROM util.numbers WHERE n <= 3;
