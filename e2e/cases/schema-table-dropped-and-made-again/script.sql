CREATE TABLE items (id INT PRIMARY KEY, name VARCHAR(9));
INSERT INTO items VALUES (1, 'old');
-- @start
-- @stop
DROP DATABASE shop;
CREATE DATABASE shop;
USE shop;
CREATE TABLE items (size INT, id INT PRIMARY KEY);
INSERT INTO items VALUES (7, 2);
-- @start
-- @resynced dropped|swapped|schema change
