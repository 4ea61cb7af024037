package schema

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/row"
)

func sampleCatalog(d Dialect) catalog {
	c := catalog{{DB: "d", Table: "lost"}: nil}
	c.run(`CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, n INT, a VARCHAR(10), b VARCHAR(10) CHARSET latin1,
		m DECIMAL(8,2), e ENUM('x','y'), ts TIMESTAMP NULL, bin BINARY(4), doc TEXT)`, d)
	c.run("CREATE TABLE u (code CHAR(2) NOT NULL UNIQUE, n INT, twice INT AS (n * 2))", d)
	c.run("CREATE TABLE e.child (id INT, FOREIGN KEY (id) REFERENCES d.t (id) ON DELETE CASCADE)", d)
	return c
}

// describe spells out what is not zero in each effect.
func describe(effects []Effect) string {
	var all []string
	for _, e := range effects {
		text := e.Name.Table
		note := func(applies bool, word string) {
			if applies {
				text += " " + word
			}
		}
		note(e.Dropped, "dropped")
		note(e.Created, "created")
		note(e.Unknown(), "unknown")
		note(e.Rows != RowsKept, []string{"", "emptied", "removed", "replaced"}[e.Rows])
		note(e.Rewritten != nil, fmt.Sprint(e.Rewritten))
		note(e.Reordered && e.Rows != RowsReplaced, "reordered")
		all = append(all, text)
	}
	return strings.Join(all, "; ")
}

func checkEffects(t *testing.T, d Dialect, cases map[string]string) {
	t.Helper()
	for sql, want := range cases {
		if got := describe(sampleCatalog(d).run(sql, d)); got != want {
			t.Errorf("%s\n got: %s\nwant: %s", sql, got, want)
		}
	}
}

func TestEffectsOnTables(t *testing.T) {
	checkEffects(t, mariaDB, map[string]string{
		"CREATE TABLE x (a INT)":                            "x created",
		"CREATE TABLE x (a INT) START TRANSACTION":          "x created",
		"CREATE TABLE x LIKE t":                             "x created",
		"CREATE TABLE x LIKE untracked":                     "x created unknown replaced",
		"CREATE TABLE mystery.x (a INT)":                    "x created unknown replaced",
		"CREATE TABLE x AS SELECT 1":                        "x created unknown replaced",
		"CREATE TABLE x (a INT) (SELECT 1)":                 "x created unknown replaced",
		"CREATE TABLE x (a INT) PARTITION BY KEY() TABLE t": "x created unknown replaced",
		"CREATE TABLE x (a NEWTYPE)":                        "x created unknown replaced",
		"CREATE OR REPLACE TABLE u (a INT)":                 "u created replaced",
		"CREATE TABLE IF NOT EXISTS t (a INT)":              "",
		"CREATE TABLE IF NOT EXISTS lost (a INT)":           "",
		"CREATE TABLE IF NOT EXISTS x (a INT)":              "x created",
		"DROP TABLE u, untracked":                           "u dropped; untracked dropped",
		"DROP DATABASE d":                                   "lost dropped; t dropped; u dropped",
		"CREATE OR REPLACE DATABASE e":                      "child dropped",
		"CREATE DATABASE e":                                 "",
		"TRUNCATE TABLE t":                                  "t emptied",
		"TRUNCATE untracked":                                "untracked unknown replaced",
		"REPAIR TABLE t, u QUICK":                           "t replaced; u replaced",
		"RENAME TABLE u TO old, new TO u":                   "u unknown replaced; old replaced; new dropped",
		"RENAME TABLE u TO x, x TO y":                       "u dropped; x dropped; y replaced",
		"ALTER TABLE t RENAME x":                            "t dropped; child; x replaced",
		"ALTER TABLE t RENAME COLUMN id TO pk":              "t [pk]; child",
		"ALTER TABLE t CHANGE id pk NEWTYPE":                "t unknown replaced; child unknown replaced",
		"ALTER TABLE t NONSENSE":                            "t unknown replaced",
		"ALTER TABLE t DROP absent":                         "t unknown replaced",
		"ALTER TABLE t ALTER n SET NOT NULL":                "t unknown replaced",
		"ALTER TABLE lost FORCE":                            "lost unknown replaced",
		"ALTER TABLE t ENGINE=MyISAM":                       "t",
		"ALTER TABLE t ENGINE=BLACKHOLE":                    "t replaced",
		"ALTER TABLE t IMPORT TABLESPACE":                   "t replaced",
		"ALTER TABLE t DROP PARTITION p, q":                 "t removed",
		"ALTER TABLE t COALESCE PARTITION 2":                "t",
		"ALTER IGNORE TABLE t ADD UNIQUE (n)":               "t removed",
		"ALTER TABLE t EXCHANGE PARTITION p WITH TABLE u":   "t replaced; u replaced",
		"VACUUM e.child":                                    "VACUUM unknown replaced; e unknown replaced; child unknown replaced",
	})
}

func TestRewrittenAndReordered(t *testing.T) {
	checkEffects(t, mysql84, map[string]string{
		"ALTER TABLE t ADD x INT FIRST, DROP n":                        "t [x]",
		"ALTER TABLE t DROP n, ADD n INT":                              "t [n]",
		"ALTER TABLE t RENAME COLUMN a TO b, RENAME COLUMN b TO a":     "t [b a]",
		"ALTER TABLE t MODIFY n TINYINT UNSIGNED NOT NULL FIRST":       "t",
		"ALTER TABLE t MODIFY a TEXT COMMENT 'x', MODIFY doc LONGTEXT": "t",
		"ALTER TABLE t MODIFY b VARCHAR(20) DEFAULT ''":                "t",
		"ALTER TABLE t CONVERT TO CHARACTER SET utf8mb4":               "t",
		"ALTER TABLE t CONVERT TO CHARACTER SET latin1":                "t [a e doc]",
		"ALTER TABLE t MODIFY m DECIMAL(12,2)":                         "t",
		"ALTER TABLE t MODIFY m DECIMAL(12,3)":                         "t [m]",
		"ALTER TABLE t MODIFY e ENUM('x','y','z')":                     "t",
		"ALTER TABLE t MODIFY e ENUM('X','y')":                         "t [e]",
		"ALTER TABLE t MODIFY a VARCHAR(9)":                            "t [a]",
		"ALTER TABLE t MODIFY a CHAR(10)":                              "t [a]",
		"ALTER TABLE t MODIFY bin BINARY(5)":                           "t [bin]",
		"ALTER TABLE t MODIFY bin BLOB":                                "t",
		"ALTER TABLE t MODIFY ts TIMESTAMP NOT NULL":                   "t [ts]",
		"ALTER TABLE t MODIFY ts TIMESTAMP(3) NULL":                    "t [ts]",
		"ALTER TABLE t MODIFY id BIGINT AUTO_INCREMENT":                "t reordered",
		"ALTER TABLE t ADD UNIQUE (n)":                                 "t",
		"ALTER TABLE t DROP PRIMARY KEY, ADD PRIMARY KEY (id DESC)":    "t reordered",
		"ALTER TABLE u CONVERT TO CHARSET utf8mb4 COLLATE utf8mb4_bin": "u reordered",
		"ALTER TABLE u MODIFY n INT AUTO_INCREMENT, ADD KEY (n)":       "u [n twice]",
		"ALTER TABLE u MODIFY twice INT AS (n * 3)":                    "u [twice]",
		"ALTER TABLE u MODIFY n BIGINT, ADD x INT":                     "u [x]",
		"DROP INDEX code ON u":                                         "u reordered",
	})
}

func TestRewrittenWithoutStrictMode(t *testing.T) {
	lax := mysql84
	lax.SQLMode = 0
	checkEffects(t, lax, map[string]string{
		"ALTER TABLE t MODIFY n BIGINT":                       "t",
		"ALTER TABLE t MODIFY n BIGINT UNSIGNED":              "t [n]",
		"ALTER TABLE t MODIFY n SMALLINT":                     "t [n]",
		"ALTER TABLE t MODIFY n INT NOT NULL":                 "t [n]",
		"ALTER TABLE t MODIFY m DECIMAL(4,2)":                 "t [m]",
		"ALTER TABLE t DROP PRIMARY KEY, ADD PRIMARY KEY (n)": "t [n] reordered",
	})
}

func TestChildrenFollowAnUntrackedParent(t *testing.T) {
	c := sampleCatalog(mysql84)
	delete(c, row.TableName{DB: "d", Table: "t"})
	c.run("ALTER TABLE t CHANGE id PK INT, RENAME TO f.p", mysql84)
	got := fmt.Sprint(c[row.TableName{DB: "e", Table: "child"}].ForeignKeys)
	if want := "[{child_ibfk_1 [id] f.p [pk] cascade }]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// Checkpoints hold this form, so it must not change.
func TestStoredForm(t *testing.T) {
	table, err := ParseTable("CREATE TABLE `t` (`a` int unsigned NOT NULL AUTO_INCREMENT, `b` enum('x') DEFAULT NULL, "+
		"`c` novel(3) SHINY, PRIMARY KEY (`a` DESC), KEY `i` (`b`), "+
		"CONSTRAINT `f` FOREIGN KEY (`b`) REFERENCES `p` (`b`) ON DELETE SET NULL) ENGINE=InnoDB DEFAULT CHARSET=utf8 NOVEL", mysql84)
	if err != nil {
		t.Fatal(err)
	}
	const want = `{"cols":[{"name":"a","type":"int","unsigned":true,"auto":true},` +
		`{"name":"b","type":"enum","cs":"utf8mb3","labels":["x"],"null":true},{"name":"c","type":"novel","null":true}],` +
		`"keys":[{"name":"PRIMARY","primary":true,"parts":[{"col":"a","desc":true}]}],"idx":[{"name":"i","cols":["b"]}],` +
		`"fks":[{"name":"f","cols":["b"],"parent":{"db":"d","table":"p"},"parentCols":["b"],"onDelete":"set null"}],"cs":"utf8mb3"}`
	if got := mustJSON(t, table); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func mustJSON(t *testing.T, table *Table) string {
	text, err := json.Marshal(table)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
