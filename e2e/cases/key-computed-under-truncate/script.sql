-- Such a key does not lead back to its row, so a sweep has to list the keys that there should be.
CREATE TABLE users (id INT PRIMARY KEY, email VARCHAR(50));
INSERT INTO users VALUES (1, 'Ann@Example.com'), (2, 'Bob@Example.com');
-- @start
-- @stop
TRUNCATE users;
INSERT INTO users VALUES (3, 'BOB@example.com'), (4, 'Cy@example.com');
-- @start
-- @resynced truncated
