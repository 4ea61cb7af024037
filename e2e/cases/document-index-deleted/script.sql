-- An index that is deleted while the source is idle is noticed and rebuilt.
-- @sinks elasticsearch
CREATE TABLE items (id INT PRIMARY KEY);
INSERT INTO items VALUES (1), (2);
-- @start
-- @delete-indexes
-- @until has 2 = {"id":2}
-- @resynced was deleted or replaced
