-- Each collation has an order that is not that of UTF-8's bytes.
-- @source {max_read_rate: 200}
CREATE TABLE items (id INT NOT NULL, a VARCHAR(9) CHARSET latin1, b VARCHAR(9) CHARSET sjis, c VARCHAR(9) CHARSET utf16, PRIMARY KEY (a, b, c));
INSERT INTO items SELECT n, ELT(1 + n % 4, 'é', 'Z', 'å', '€'), ELT(1 + n % 3, '表', 'ｱ', '日'), CONCAT(IF(n % 5, 'a', 'B'), n) FROM util.numbers WHERE n <= 60;
-- @start
