-- This server prints them without the fraction, so a backfill cannot know of it.
-- @flavors mysql-5
CREATE TABLE items (id INT PRIMARY KEY, doc JSON);
-- @start
INSERT INTO items VALUES (1, '[1.0, -0.0, 100000000000000.0]');
