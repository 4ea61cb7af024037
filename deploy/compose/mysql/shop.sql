CREATE DATABASE shop;
CREATE TABLE shop.users (id INT PRIMARY KEY, email VARCHAR(255) NOT NULL, name VARCHAR(100), password_hash CHAR(60));
INSERT INTO shop.users (id, email, name) VALUES (1, 'first@shop.example', 'First'), (2, 'second@shop.example', 'Second');

GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO tailrace;
GRANT SELECT ON shop.* TO tailrace;
