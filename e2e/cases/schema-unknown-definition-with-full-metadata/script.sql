-- Here the log names the columns, so the changes in between come out as events.
-- MariaDB's metadata does not tell JSON from text, or a UUID from bytes, and is not used so.
-- @flavors mysql-8 mysql-9
-- @flags --binlog-row-metadata=FULL
-- @any-field-order
CREATE TABLE items (id INT PRIMARY KEY);
CREATE TABLE next (b VARCHAR(9) CHARSET latin1, id INT UNSIGNED PRIMARY KEY, a ENUM('x', 'y'), s SET('p', 'q'), bin BINARY(2));
-- @start
-- @stop
RENAME TABLE items TO previous, next TO items;
INSERT INTO items VALUES ('é', 4000000000, 'y', 'p,q', x'0100');
ALTER TABLE items MODIFY b VARCHAR(9) AFTER a;
INSERT INTO items VALUES (2, 'x', 'ü', '', x'0000');
-- @start
-- @resynced swapped|schema change
-- @printed "op":"insert".*"after":{"b":"é","id":4000000000,"a":"y","s":\["p","q"\],"bin":"AQA="}
