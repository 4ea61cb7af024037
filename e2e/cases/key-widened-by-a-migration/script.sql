-- An id that becomes text would make the rule the owner of an application's keys. The rule stops instead.
-- @sinks redis-string
CREATE TABLE users (id INT PRIMARY KEY);
INSERT INTO users VALUES (7);
-- @plant user:7:cart = {"mine":true}
-- @start
ALTER TABLE users MODIFY id BIGINT UNSIGNED;
-- @no-resync
ALTER TABLE users MODIFY id VARCHAR(36);
-- @until state user stopped.*widened.*user:7:cart
-- @stop
-- @launch
-- @until state user stopped.*widened
-- @has user:7:cart = {"mine":true}
