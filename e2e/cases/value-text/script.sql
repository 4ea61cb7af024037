CREATE TABLE items (id INT PRIMARY KEY, c CHAR(100), v VARCHAR(300), t TEXT);
-- @start
INSERT INTO items VALUES (1, '😀', 'a "quote", a \\ and a\nnewline', 'a\0NUL'), (2, '', '', ''), (3, 'padded  ', 'kept  ', REPEAT('é', 300));
