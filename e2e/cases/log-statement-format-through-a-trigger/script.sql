-- The statement names neither the table nor its database.
-- @modes gtid
CREATE TABLE items (id INT PRIMARY KEY);
CREATE DATABASE shop_inbox;
USE shop_inbox;
CREATE TABLE inbox (id INT PRIMARY KEY);
CREATE TRIGGER forward AFTER INSERT ON inbox FOR EACH ROW INSERT INTO shop.items VALUES (NEW.id);
-- @start
SET binlog_format = STATEMENT;
INSERT INTO inbox VALUES (1);
-- @resynced statement format
