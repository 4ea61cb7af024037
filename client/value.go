package client

import (
	"encoding/hex"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/row"
)

// Key names the shard value of a rule that has no by: its primary key or, in a cache, its key.
const Key = ""

// Value is the value of a column or an expression, named as the rule spells it: "user_id", or
// "lower(email)". The name keeps a query from going astray when the rule comes to shard by another.
type Value struct {
	name  string
	value row.Value
}

// Int returns the value of an integer.
func Int(name string, n int64) Value { return Value{name, row.IntValue(n)} }

// Uint returns the value of an unsigned integer.
func Uint(name string, n uint64) Value { return Value{name, row.UintValue(n)} }

// Text returns the value of text, in UTF-8.
func Text(name, text string) Value { return Value{name, row.StringValue(row.Text, text)} }

// Bytes returns the value of a binary column.
func Bytes(name string, b []byte) Value { return Value{name, row.StringValue(row.Bytes, string(b))} }

// Decimal returns the value of a DECIMAL, as MySQL prints it: "12.50".
func Decimal(name, text string) Value { return Value{name, row.StringValue(row.Decimal, text)} }

// Moment returns the value of a DATE, a DATETIME or, in UTC, a TIMESTAMP, as MySQL prints it:
// "2027-01-31 12:00:00.120".
func Moment(name, text string) Value { return Value{name, row.StringValue(row.DateTime, text)} }

// Null returns NULL.
func Null(name string) Value { return Value{name: name} }

func lookUp(values []Value, name string) (_ row.Value, found bool) {
	for _, v := range values {
		if v.name == name || strings.EqualFold(withoutSpaces(v.name), withoutSpaces(name)) {
			return v.value, true
		}
	}
	return row.Value{}, false
}

func withoutSpaces(text string) string { return strings.Join(strings.Fields(text), "") }

// inTemplate returns a value as it stands in a table's name.
func inTemplate(v row.Value) string {
	if v.Kind() == row.Bytes {
		return hex.EncodeToString(v.Bytes())
	}
	return string(v.AppendText(nil))
}
