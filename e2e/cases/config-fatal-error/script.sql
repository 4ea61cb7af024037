-- One clear line, and no stack trace.
CREATE TABLE items (id INT PRIMARY KEY);
-- @source {password: wrong}
-- @run 1 run
-- @says ^tailrace: .*1045.*user and password\n$
