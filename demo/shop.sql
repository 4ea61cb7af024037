CREATE DATABASE shop;
USE shop;

CREATE TABLE users (
  id            INT PRIMARY KEY AUTO_INCREMENT,
  name          VARCHAR(80) NOT NULL,
  email         VARCHAR(120) NOT NULL UNIQUE,
  password_hash CHAR(64),
  deleted_at    DATETIME
);

CREATE TABLE products (
  id    INT PRIMARY KEY AUTO_INCREMENT,
  sku   VARCHAR(20) NOT NULL UNIQUE,
  name  VARCHAR(80) NOT NULL,
  price DECIMAL(8,2) NOT NULL,
  stock INT NOT NULL
);

CREATE TABLE orders (
  id         INT PRIMARY KEY AUTO_INCREMENT,
  user_id    INT NOT NULL,
  product_id INT NOT NULL,
  status     ENUM('new', 'paid', 'shipped') NOT NULL DEFAULT 'new'
);

INSERT INTO users (name, email, password_hash) VALUES
  ('Ada',   'ada@shop.example',   SHA2('ada', 256)),
  ('Bruno', 'bruno@shop.example', SHA2('bruno', 256)),
  ('Chiyo', 'chiyo@shop.example', SHA2('chiyo', 256)),
  ('Dara',  'dara@shop.example',  SHA2('dara', 256));

INSERT INTO products (sku, name, price, stock) VALUES
  ('kettle', 'Copper kettle', 49.00, 12),
  ('mug',    'Stoneware mug',  9.50, 80),
  ('tea',    'Sencha, 100 g',  7.25, 45);

CREATE TABLE digits (d INT PRIMARY KEY);
INSERT INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);

INSERT INTO orders (id, user_id, product_id, status)
SELECT n, 1 + n % 4, 1 + n % 3, IF(n > 9000, 'paid', 'shipped')
FROM (
  SELECT 1 + a.d + 10 * b.d + 100 * c.d + 1000 * e.d AS n
  FROM digits a, digits b, digits c, digits e
) AS numbers;

DROP TABLE digits;
