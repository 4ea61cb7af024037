-- MariaDB sorts a UUID by its groups in reverse.
-- @flavors mariadb
-- @source {max_read_rate: 200}
CREATE TABLE items (id INT NOT NULL, a INET6, b UUID, PRIMARY KEY (a, b));
INSERT INTO items SELECT n, CONCAT('2001:db8::', n % 2), CONCAT(LEFT(MD5(n), 12), '1', MID(MD5(n), 14, 3), 'a', RIGHT(MD5(n), 15)) FROM util.numbers WHERE n <= 60;
-- @start
