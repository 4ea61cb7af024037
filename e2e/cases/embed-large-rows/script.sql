-- Small entries are followed by large ones, and one embedded value is larger than the server's sort buffer.
-- @sinks redis-string
-- @flavors mysql-8 mysql-9
CREATE TABLE owners (id INT PRIMARY KEY);
CREATE TABLE notes (id INT PRIMARY KEY, owner INT, body JSON, KEY (owner));
INSERT INTO owners (id) SELECT n FROM util.numbers WHERE n <= 1000;
INSERT INTO notes SELECT n, n, JSON_QUOTE(REPEAT('x', IF(n = 1000, 600000, 80000))) FROM util.numbers WHERE n BETWEEN 41 AND 1000;
-- @start
-- @memory-under 120
-- @has o:1000 = {"size":600000}
