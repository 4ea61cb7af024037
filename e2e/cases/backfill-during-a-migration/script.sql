-- The table gets another key, so the backfill has to start over.
-- @source {max_read_rate: 1500}
CREATE TABLE items (id INT PRIMARY KEY, old INT, code INT NOT NULL);
INSERT INTO items SELECT n, 0, -n FROM util.numbers WHERE n <= 800;
-- @launch
-- @until copied 1
ALTER TABLE items DROP old, DROP PRIMARY KEY, ADD PRIMARY KEY (code), ADD UNIQUE (id);
-- @wait
-- @may-resync schema change|DDL that Tailrace does not follow
