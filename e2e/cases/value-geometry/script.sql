CREATE TABLE items (id INT PRIMARY KEY, g GEOMETRY);
-- @start
INSERT INTO items VALUES
  (1, ST_GeomFromText('POINT(1.5 -2)')),
  (2, ST_GeomFromText('LINESTRING(0 0, 1 1)', 3857)),
  (3, ST_GeomFromText('POLYGON((0 0, 4 0, 4 4, 0 0))')),
  (4, ST_GeomFromText('MULTIPOINT(1 2, 3 4)')),
  (5, ST_GeomFromText('MULTILINESTRING((0 0, 1 1), (2 2, 3 3))')),
  (6, ST_GeomFromText('MULTIPOLYGON(((0 0, 4 0, 4 4, 0 0)))')),
  (7, ST_GeomFromText('GEOMETRYCOLLECTION(POINT(1 2), LINESTRING(0 0, 1 1))')),
  (8, ST_GeomFromText('POINT(151.2 -33.8)', 4326 /*!80000 , 'axis-order=long-lat' */));
