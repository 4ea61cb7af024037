-- @flags --lower-case-table-names=1
CREATE TABLE Items (id INT PRIMARY KEY, Name VARCHAR(9));
INSERT INTO ITEMS VALUES (1, 'a');
-- @start
TRUNCATE Shop.ItemS;
ALTER TABLE SHOP.ITEMS ADD Size INT FIRST;
INSERT INTO iTems VALUES (7, 2, 'b');
-- @resynced truncated|schema change
