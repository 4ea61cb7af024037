package schema

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/row"
)

func FuzzParse(f *testing.F) {
	for _, m := range readMigrations(f) {
		f.Add(m.sql, m.mayBeRefused, uint64(0))
	}
	for _, statements := range statementsByKind {
		for _, sql := range statements {
			f.Add(sql, false, uint64(modeANSIQuotes|modeNoBackslashEscapes))
		}
	}
	f.Fuzz(func(t *testing.T, sql string, maria bool, mode uint64) {
		d := mysql84
		if maria {
			d = mariaDB
		}
		c, untouched := sampleCatalog(d), sampleCatalog(d)
		d.SQLMode = mode
		if table, err := ParseTable(sql, d); err == nil {
			checkConsistent(t, table)
		}
		s := Parse(sql, d)
		effects := s.Apply(c)
		if !reflect.DeepEqual(c, untouched) || !reflect.DeepEqual(effects, s.Apply(c)) {
			t.Error("Apply modifies its inputs")
		}
		seen := map[row.TableName]bool{}
		for _, e := range effects {
			if seen[e.Name] || e.Unknown() && e.Rows != RowsReplaced {
				t.Errorf("effects are %s", describe(effects))
			}
			if seen[e.Name] = true; e.Table != nil {
				checkConsistent(t, e.Table)
			}
		}
	})
}

func checkConsistent(t *testing.T, table *Table) {
	for _, key := range table.Keys {
		for _, part := range key.Parts {
			if table.ColumnIndex(part.Column) < 0 {
				t.Errorf("key %q is on the missing column %q", key.Name, part.Column)
			}
		}
	}
}

// Work that is quadratic in these inputs would take minutes.
func TestLongInputs(t *testing.T) {
	for head, unit := range map[string]string{
		"INSERT INTO t VALUES ":        "(1, 'a', f(b)), ",
		"CREATE TABLE x (a INT CHECK ": "(",
		"CREATE TABLE x (a INT":        ", KEY (a)",
		"CREATE TABLE x (b INT ":       "UNIQUE ",
		"ALTER TABLE t FORCE":          ", DROP IF EXISTS x",
		"ALTER TABLE t NONSENSE":       " RENAME x",
		"RENAME TABLE t TO x":          ", x TO t, t TO x",
		"DROP ":                        "/*! ",
	} {
		sql, start := head+strings.Repeat(unit, 50_000)+")", time.Now()
		Parse(sql, mariaDB).Apply(sampleCatalog(mariaDB))
		if took := time.Since(start); took > 5*time.Second {
			t.Errorf("%s%s... takes %s", head, unit, took)
		}
	}
}
