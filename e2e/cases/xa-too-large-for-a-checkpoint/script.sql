CREATE TABLE items (id INT PRIMARY KEY, body TEXT);
-- @start
XA START 'large';
INSERT INTO items SELECT n, REPEAT('x', 20000) FROM util.numbers WHERE n <= 100;
XA END 'large';
XA PREPARE 'large';
-- @wait
-- @stop
XA COMMIT 'large';
-- @start
-- @resynced large XA transaction
