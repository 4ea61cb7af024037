package source

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/tailrace-cdc/tailrace/config"
	"github.com/tailrace-cdc/tailrace/internal/row"
)

// Buffer is a Source that holds entries only until the sinks have them. Its tables have no
// rows to read, and its batches have Entries in place of Changes.
type Buffer interface {
	Source
	// Borrow lets the buffer take a table's definition from a sink. Call it once, before any other method.
	Borrow(find func(sink config.Text) (Describer, error)) error
	// Decode reads an entry again, under a table's definition from a session.
	Decode(table *row.Table, text EntryText) Entry
	// Redefine has each session look at the definitions again, before its next Head is reached.
	Redefine()
	// Trim drops the entries that all of the readers are past.
	Trim(ctx context.Context, readers []Reader) error
}

// Describer gives the definition of one of a sink's tables.
type Describer interface {
	Describe(ctx context.Context, table string) (row.Declaration, error)
}

// Reader is a lane, and where its saved checkpoint would resume. That is nil if it has none.
type Reader struct {
	Filter Filter
	Resume json.RawMessage
}

// EntryText is an entry as the application appended it.
type EntryText struct {
	Origin row.Origin
	// Fields has names and values in turn.
	Fields []string
}

// Name tells the entry from all others.
func (t EntryText) Name() string { return string(t.Origin.AppendPosition(nil)) }

// CompareEntries puts the entries of one table in the order in which they were appended.
func CompareEntries(a, b row.Origin) int {
	// Their logs differ only in a number.
	return cmp.Or(cmp.Compare(len(a.Log), len(b.Log)), cmp.Compare(a.Log, b.Log), cmp.Compare(a.Number, b.Number))
}

// Entry says what one row is from now on, and not what it was.
type Entry struct {
	EntryText
	Table *row.Table
	// Row is sure to have only the table's key if Deleted or Fault is set. With a Fault it may be nil.
	Row     row.Row
	Deleted bool
	// Fault says why the entry is malformed.
	Fault string
}
