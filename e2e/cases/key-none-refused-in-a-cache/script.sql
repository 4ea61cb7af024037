-- @sinks redis
CREATE TABLE notes (body VARCHAR(9));
-- @run 2 check
-- @says no primary key.*only give change events
