-- The log leaves out the trailing zeros of a BINARY.
CREATE TABLE items (id BINARY(2) PRIMARY KEY, fixed BINARY(4), var VARBINARY(300), b BLOB);
-- @start
INSERT INTO items VALUES (x'AB00', x'01000000', x'0020', x'FF00'), (x'0000', x'00000000', '', ''), (x'2020', x'01202020', x'00', x'20');
