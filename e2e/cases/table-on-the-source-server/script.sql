-- A wildcard does not match what its own sink writes, and no rule writes to a table that it reads.
-- @sinks mysql
-- @own-servers
-- @modes file gtid
GRANT ALL ON shop.* TO tailrace;
CREATE TABLE items_1 (id INT PRIMARY KEY);
INSERT INTO items_1 VALUES (1);
-- @config self.yaml
-- @run 1 check
-- @says shop.items_1 is on the source's own server
-- @config merge.yaml
-- @start
INSERT INTO items_1 VALUES (2);
-- @wait
-- @stop
-- @start
-- @true SELECT GROUP_CONCAT(_table, id ORDER BY id) = 'items_11,items_12' FROM items_all
-- @run 0 verify
