-- @env PASSWORD=p@ss#w$rd'1
CREATE TABLE users (id INT PRIMARY KEY, password_hash CHAR(4));
-- @config column.yaml
-- @run 2 run --once
-- @says tailrace.yaml:6:\d+: .*pasword_hash.*password_hash
-- @config field.yaml
-- @run 2 check --offline
-- @says tailrace.yaml:6:5: .*exlude.*exclude
