-- Text joins as the server compares it. Where the two sides have different collations, it joins by its bytes.
-- @sinks redis-string elasticsearch
CREATE TABLE countries (code CHAR(2) PRIMARY KEY, name VARCHAR(9)) COLLATE utf8mb4_general_ci;
CREATE TABLE users (id INT PRIMARY KEY, loose CHAR(2), strict CHAR(2) COLLATE utf8mb4_bin, KEY (loose), KEY (strict)) COLLATE utf8mb4_general_ci;
INSERT INTO countries VALUES ('SE', 'old');
INSERT INTO users VALUES (1, 'SE', 'SE'), (2, 'se', 'se'), (3, 'sé', '\'');
-- @start
UPDATE countries SET name = 'Sweden';
-- @no-resync
ALTER TABLE users MODIFY strict CHAR(2) COLLATE utf8mb4_general_ci;
-- @resynced schema change
-- @has u:2 = {"a":{"name":"Sweden"},"b":{"name":"Sweden"}}
ALTER TABLE users MODIFY strict CHAR(2) COLLATE utf8mb4_bin;
-- @resynced schema change
