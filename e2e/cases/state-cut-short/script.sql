CREATE TABLE items (id INT PRIMARY KEY);
-- @start
-- @stop
-- @cut-state
-- @run 1 run --once
-- @says ^tailrace: .*(damaged|cut short).*\n$
