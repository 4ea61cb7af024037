CREATE TABLE items (id INT PRIMARY KEY);
XA START 'early';
INSERT INTO items VALUES (1);
XA END 'early';
XA PREPARE 'early';
-- @start
-- @lacks item:1
XA COMMIT 'early';
-- @resynced XA transaction
