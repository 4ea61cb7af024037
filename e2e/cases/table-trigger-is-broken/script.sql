-- A table that a trigger lacks is named, and not taken for a loss of the sink's own.
-- @sinks mysql
CREATE TABLE items (id INT PRIMARY KEY);
-- @start
-- @session target
CREATE TRIGGER audited AFTER INSERT ON item FOR EACH ROW INSERT INTO trail VALUES (NEW.id);
-- @session main
INSERT INTO items VALUES (2);
-- @until logged trail' doesn't exist
-- @session target
DROP TRIGGER audited;
