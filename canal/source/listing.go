package source

import (
	"errors"

	"github.com/tailrace-cdc/tailrace/internal/row"
)

// Listing is what a starter config needs to know of a table.
type Listing struct {
	Name row.TableName
	// Table is nil if the user may not read it.
	Table *row.Table
	// Rows is an estimate.
	Rows int64
	// Reads has the table, and those whose changes cascade to it.
	Reads []row.TableName
}

// ErrManyTables means that more tables are wanted than may be listed.
var ErrManyTables = errors.New("there are too many tables")
