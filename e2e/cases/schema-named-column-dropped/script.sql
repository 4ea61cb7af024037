-- That rule stops, the other goes on, and fixing the file heals it.
CREATE TABLE items (id INT PRIMARY KEY, name VARCHAR(9), colour VARCHAR(9));
INSERT INTO items VALUES (1, 'a', 'red'), (2, 'b', 'red');
-- @start
ALTER TABLE items DROP colour;
INSERT INTO items VALUES (3, 'c');
DELETE FROM items WHERE id = 2;
-- @until state paint stopped .*colour
-- @until has name:3 = {"id":3,"name":"c"}
-- @lacks paint:3
-- @run 1 wait
-- @says colour
-- @stop
-- @rules fixed.yaml
-- @start
-- @resynced edited|stopped
