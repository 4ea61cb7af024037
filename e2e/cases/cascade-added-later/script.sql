CREATE TABLE users (id INT PRIMARY KEY);
CREATE TABLE items (id INT PRIMARY KEY, user INT);
INSERT INTO users VALUES (1), (2);
INSERT INTO items VALUES (1, 1), (2, 2);
-- @start
ALTER TABLE items ADD FOREIGN KEY (user) REFERENCES users (id) ON DELETE CASCADE;
RENAME TABLE users TO people;
DELETE FROM people WHERE id = 1;
-- @wait
-- @may-resync foreign key
