CREATE TABLE items (id INT PRIMARY KEY);
INSERT INTO items VALUES (1);
-- @start
ALTER TABLE items ADD stock INT NOT NULL DEFAULT 7;
INSERT INTO items VALUES (2, 8);
-- @resynced schema change
