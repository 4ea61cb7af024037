-- @sinks stdout
CREATE TABLE notes (body VARCHAR(9));
-- @run 0 check
-- @says (?i)no (primary )?key
-- @start
INSERT INTO notes VALUES ('a');
UPDATE notes SET body = 'b';
DELETE FROM notes;
-- @wait
-- @printed "op":"insert".*"key":null,"before":null,"after":{"body":"a"}}\n.*"op":"update".*"before":{"body":"a"},"after":{"body":"b"}}\n.*"op":"delete".*"before":{"body":"b"},"after":null}\n$
