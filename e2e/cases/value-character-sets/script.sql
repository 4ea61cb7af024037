-- MySQL's latin1 is Windows-1252, with the five holes in that mapped to control characters.
CREATE TABLE items (id INT PRIMARY KEY, latin1 VARCHAR(9) CHARSET latin1, gbk VARCHAR(9) CHARSET gbk, sjis TEXT CHARSET sjis,
  utf16 CHAR(9) CHARSET utf16, utf32 CHAR(9) CHARSET utf32, ucs2 VARCHAR(9) CHARSET ucs2, plain CHAR(9) CHARSET ascii,
  ujis VARCHAR(9) CHARSET ujis, koi8r VARCHAR(9) CHARSET koi8r, mb3 VARCHAR(9) CHARSET utf8);
-- @start
INSERT INTO items VALUES (1, '€é', '中文', '表ｱ日本', '😀a', '😀b', 'Ωc', 'plain', '日本ｱ', 'Привет', '€');
INSERT INTO items (id, latin1, utf16, utf32) VALUES (2, x'81', '†', '† ');
