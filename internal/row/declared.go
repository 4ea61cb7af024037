package row

import (
	"errors"
	"slices"
	"strings"
)

// Declared is a column as MySQL defines it. Checkpoints store it, so the tags must not change.
type Declared struct {
	Name string `json:"name"`
	// Type is in lower case, with synonyms resolved. Every spatial type is
	// "geometry". On MariaDB, "json" is any text column with its own
	// CHECK (json_valid(column)).
	Type string `json:"type"`
	// Variant is how a Type was spelt, where clients tell the difference: "tinyint(1)", or a
	// spatial type such as "point".
	Variant  string `json:"variant,omitempty"`
	Unsigned bool   `json:"unsigned,omitempty"`
	// Length counts the characters of a char or varchar, the bytes of a binary
	// or varbinary, the bits of a bit, the dimensions of a vector, and the
	// digits of a decimal or FLOAT(m,d). It is 0 for other types.
	Length int `json:"len,omitempty"`
	// Scale is the number of fractional digits of a number or a time.
	Scale int `json:"scale,omitempty"`
	// Charset is set for text, enum and set columns, and for MariaDB's json. An empty
	// Collation is its default.
	Charset   string `json:"cs,omitempty"`
	Collation string `json:"collation,omitempty"`
	// Labels are the members of an enum or set, as the server stores them.
	Labels        []string `json:"labels,omitempty"`
	Nullable      bool     `json:"null,omitempty"`
	HasDefault    bool     `json:"-"`
	Generated     bool     `json:"gen,omitempty"`
	AutoIncrement bool     `json:"auto,omitempty"`
	// Compressed is MariaDB's column attribute.
	Compressed bool `json:"compressed,omitempty"`
}

// Declaration is the columns of a table, and the names of those in its primary key.
type Declaration struct {
	Columns []Declared `json:"columns"`
	Key     []string   `json:"key"`
}

// ErrNoTable means that a table which was to be described does not exist.
var ErrNoTable = errors.New("there is no such table")

// ColumnIndex is as in a Table.
func (d Declaration) ColumnIndex(name string) int {
	return slices.IndexFunc(d.Columns, func(c Declared) bool { return strings.EqualFold(c.Name, name) })
}
