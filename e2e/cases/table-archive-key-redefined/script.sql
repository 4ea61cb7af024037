-- An archive's rows get no invented key. The sink waits for the table's owner, and loses nothing.
-- @sinks mysql
-- @stream-only
CREATE TABLE items (id INT PRIMARY KEY);
INSERT INTO items VALUES (2), (4);
-- @start
DELETE FROM items WHERE id = 4;
ALTER TABLE items ADD tenant INT NOT NULL DEFAULT 7, DROP PRIMARY KEY, ADD PRIMARY KEY (tenant, id);
INSERT INTO items VALUES (6, 8);
DELETE FROM items WHERE id = 6;
-- @until logged has the primary key \(id\)
-- @session target
UPDATE $A.item SET tenant = 7;
ALTER TABLE $A.item DROP PRIMARY KEY, ADD PRIMARY KEY (tenant, id);
ALTER TABLE $B.item DROP PRIMARY KEY, ADD PRIMARY KEY (tenant, id);
-- @resynced schema change
-- @true SELECT GROUP_CONCAT(tenant, id ORDER BY id) = '72,74,86' FROM $A.item
