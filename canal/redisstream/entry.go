package redisstream

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/tailrace-cdc/tailrace/canal/source"
	"github.com/tailrace-cdc/tailrace/config"
	"github.com/tailrace-cdc/tailrace/internal/row"
)

// Decode implements source.Buffer.
func (*Source) Decode(table *row.Table, text source.EntryText) source.Entry {
	return decode(table, text, new(row.Slab))
}

// decode reads "op upsert row JSON" or "op delete row JSON". Other fields are the application's own.
func decode(table *row.Table, text source.EntryText, slab *row.Slab) source.Entry {
	e := source.Entry{EntryText: text, Table: table}
	var op, document string
	for i := 0; i+1 < len(text.Fields); i += 2 {
		switch text.Fields[i] {
		case "op":
			op = text.Fields[i+1]
		case "row":
			document = text.Fields[i+1]
		}
	}
	object := gjson.Parse(document)
	if !object.IsObject() || !utf8.ValidString(document) || !isJSON(document) {
		e.Fault = `its field row must be a JSON object in UTF-8, as in row '{"id":7}'`
		return e
	}
	e.Row, e.Deleted = slab.Row(len(table.Columns)), op == "delete"
	slab.Pin(len(document))
	if e.Fault = fill(&e, object); op != "upsert" && op != "delete" {
		e.Fault = fmt.Sprintf("its field op is %.40q, and must be upsert or delete", op)
	}
	if i := slices.IndexFunc(table.Key, func(c int) bool { return e.Row[c].Kind() == row.Missing }); i >= 0 {
		e.Row, e.Fault = nil, cmp.Or(e.Fault, "it lacks "+table.Columns[table.Key[i]].Name+", which is in the primary key")
	}
	return e
}

// isJSON leaves a long text to the slower check, which bounds the nesting.
func isJSON(text string) bool {
	const deepest = 10_000
	if len(text) <= deepest {
		return gjson.Valid(text)
	}
	return json.Valid(row.StringValue(row.Text, text).Bytes())
}

// fill sets the values of an entry's row. A column that it lacks is NULL if it may be, and else Missing.
func fill(e *source.Entry, object gjson.Result) (fault string) {
	columns := e.Table.Columns
	for c := range columns {
		if e.Deleted || !columns[c].Declared.Nullable {
			e.Row[c] = row.MissingValue()
		}
	}
	c := -1
	object.ForEach(func(name, value gjson.Result) bool {
		// The fields are mostly in the order of the columns.
		if c++; c >= len(columns) || columns[c].Name != name.Str {
			c = e.Table.ColumnIndex(name.Str)
		}
		switch {
		case e.Deleted && !slices.Contains(e.Table.Key, c):
		case c < 0:
			fault = cmp.Or(fault, fmt.Sprintf("%s has no column %.80q; %s", e.Table.Name, name.Str, config.Suggest(name.Str, e.Table.ColumnNames())))
		default:
			v, err := valueOf(value, &columns[c], e.Table.Zone)
			if e.Row[c] = v; err != nil {
				e.Row[c], fault = row.MissingValue(), cmp.Or(fault, columns[c].Name+" "+err.Error())
			}
		}
		return true
	})
	return fault
}
