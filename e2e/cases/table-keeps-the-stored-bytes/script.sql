-- What JSON cannot show still arrives: one of two spellings of a character, zero dates, an ENUM's empty value.
-- @sinks mysql
CREATE TABLE items (id INT, day DATE, sign VARCHAR(9) CHARSET cp932, state ENUM('new'), doc JSON, f FLOAT, PRIMARY KEY (id, day));
SET sql_mode = 'ALLOW_INVALID_DATES';
INSERT INTO items VALUES (2, '0000-00-00', X'81E0', 'unknown', '{"a":  [1.5 ]}', 3.4028234e38);
-- @start
INSERT INTO items VALUES (2, '2027-02-31', X'8790', 'unknown', '{"a":  [1.5 ]}', 1e-45), (4, '0000-00-00', NULL, NULL, NULL, NULL);
DELETE FROM items WHERE id = 4;
-- @wait
-- @session target
-- @true SELECT GROUP_CONCAT(CONCAT(day, HEX(sign), state + 0) ORDER BY 1) = '0000-00-0081E00,2027-02-3187900' FROM item
-- @true SELECT SUM(CAST(doc AS CHAR) = IF(VERSION() LIKE '%Maria%', '{"a":  [1.5 ]}', '{"a": [1.5]}')) = 2 FROM item
-- @run 0 verify
