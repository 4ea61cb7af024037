-- The source gains a column that the target has for itself. One that was added in readiness is taken.
-- @sinks mysql
CREATE TABLE items (id INT PRIMARY KEY);
INSERT INTO items VALUES (2), (4);
-- @start
-- @session target
ALTER TABLE item ADD note VARCHAR(9), ADD size INT DEFAULT 5;
UPDATE item SET note = 'mine' WHERE id = 4;
-- @session main
ALTER TABLE items ADD size INT DEFAULT 6;
-- @wait
ALTER TABLE items ADD note VARCHAR(9) DEFAULT 'theirs';
-- @until logged values of its own in note
-- @session target
ALTER TABLE item CHANGE note remark VARCHAR(9);
-- @resynced schema change
-- @true SELECT GROUP_CONCAT(size, note, IFNULL(remark, '') ORDER BY id) = '6theirs,6theirsmine' FROM item
