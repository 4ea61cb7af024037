CREATE TABLE `a ``b` (`select` INT PRIMARY KEY, `é "x"` INT, `a.b` INT);
INSERT INTO `a ``b` VALUES (1, 1, 1);
-- @start
SET sql_mode = 'ANSI_QUOTES';
/* a comment first */ ALTER TABLE "a `b" /*!50000 DROP "a.b" */;
INSERT INTO "a `b" VALUES (2, 2);
-- @resynced schema change
