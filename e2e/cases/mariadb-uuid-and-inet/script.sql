-- The log has these as raw bytes, less their trailing zeros.
-- @flavors mariadb
CREATE TABLE items (id UUID PRIMARY KEY, v6 INET6, v4 INET4);
-- @start
INSERT INTO items VALUES
  ('123e4567-e89b-12d3-a456-426655440000', '2001:db8::', '192.0.2.0'),
  ('00000000-0000-0000-0000-000000000000', '::', '0.0.0.0'),
  ('f47ac10b-58cc-4372-a567-0e02b2c3d479', '::ffff:192.0.2.1', '255.255.255.255');
