package schema

import (
	"maps"
	"slices"

	"github.com/google/go-cmp/cmp"

	"github.com/tailrace-cdc/tailrace/internal/row"
)

var (
	mysql84 = Dialect{Version: 80402, Database: "d", SQLMode: modeStrictTransTables}
	mariaDB = Dialect{MariaDB: true, Version: 101106, Database: "d", SQLMode: modeStrictTransTables}
)

// catalog tracks every table that it hears of.
type catalog map[row.TableName]*Table

func (c catalog) Table(name row.TableName) *Table { return c[name] }
func (c catalog) Names() []row.TableName          { return slices.Collect(maps.Keys(c)) }
func (catalog) DatabaseCollation(db string) string {
	if db == "mystery" {
		return ""
	}
	return "utf8mb4_unicode_ci"
}

func (c catalog) run(sql string, d Dialect) []Effect {
	effects := Parse(sql, d).Apply(c)
	for _, e := range effects {
		if c[e.Name] = e.Table; e.Dropped {
			delete(c, e.Name)
		}
	}
	return effects
}

// diff compares values, because on pointers cmp would defer to Table.Equal.
func diff(want, got *Table) string { return cmp.Diff(*want, *got) }
