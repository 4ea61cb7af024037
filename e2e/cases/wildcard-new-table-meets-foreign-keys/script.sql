-- A new table whose name starts its keys does not take over an application's.
-- @sinks redis-string
CREATE TABLE users (id INT PRIMARY KEY);
-- @plant session:5 = {"mine":true}
-- @start
CREATE TABLE session (id INT PRIMARY KEY);
TRUNCATE users;
-- @until state all stopped.*session:5
-- @has session:5 = {"mine":true}
