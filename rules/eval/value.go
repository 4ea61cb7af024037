package eval

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/tailrace-cdc/tailrace/internal/row"
)

// Inside an expression a value is nil, bool, int, float64, exact, string, moment,
// []any or map[string]any.

// exact is a decimal, or an integer too large for an int.
type exact struct {
	decimal.Decimal
	whole bool
}

// String keeps the trailing zeros of the scale.
func (e exact) String() string { return e.StringFixed(max(0, -e.Exponent())) }

// MarshalJSON writes the number as a column of its type would be written.
func (e exact) MarshalJSON() ([]byte, error) { return e.value().AppendJSON(nil), nil }

func (e exact) value() row.Value {
	switch {
	case !e.whole:
		return row.StringValue(row.Decimal, e.String())
	case e.BigInt().IsUint64():
		return row.UintValue(e.BigInt().Uint64())
	default:
		return row.StringValue(row.JSON, e.String())
	}
}

// integer returns a whole number in its smallest form.
func integer(d decimal.Decimal) any {
	if n := d.BigInt(); n.IsInt64() {
		return int(n.Int64())
	}
	return exact{d.Truncate(0), true}
}

// moment is a Date, a DateTime or a Timestamp that is on the calendar.
type moment struct{ row.Value }

func (m moment) String() string { return string(m.AppendText(nil)) }

// MarshalJSON writes the moment as its column would be written.
func (m moment) MarshalJSON() ([]byte, error) { return m.AppendJSON(nil), nil }

// sortable returns text whose order is that of time.
func (m moment) sortable() string {
	const full = "0000-00-00 00:00:00.000000"
	return m.Raw() + full[min(len(m.Raw()), len(full)):]
}

const momentLayout = "2006-01-02 15:04:05.999999"

func parseMoment(text string) (moment, error) {
	spaced := strings.Replace(text, "T", " ", 1)
	for _, layout := range []string{time.DateOnly, momentLayout, momentLayout + "Z07:00", "2006-01-02 15:04"} {
		if t, err := time.Parse(layout, spaced); err == nil {
			kind := row.DateTime
			if strings.HasSuffix(layout, "Z07:00") {
				kind = row.Timestamp
			}
			return moment{row.StringValue(kind, t.UTC().Format(momentLayout))}, nil
		}
	}
	return moment{}, errors.New(`this is not a date; write one as "2027-01-31" or "2027-01-31 12:00:00"`)
}

func fromRow(v row.Value) (any, error) {
	if v.IsNull() {
		return nil, nil
	}
	switch v.Kind() {
	case row.Int:
		return int(v.Int()), nil
	case row.Uint:
		if v.Uint() <= math.MaxInt64 {
			return int(v.Uint()), nil
		}
		return integer(decimal.NewFromUint64(v.Uint())), nil
	case row.Float32:
		// By way of its text, so that a FLOAT that holds 0.1 equals 0.1.
		return strconv.ParseFloat(strconv.FormatFloat(v.Float(), 'g', -1, 32), 64)
	case row.Float64:
		return v.Float(), nil
	case row.Decimal:
		d, err := decimal.NewFromString(v.Raw())
		return exact{Decimal: d}, err
	case row.Bytes:
		return hex.EncodeToString([]byte(v.Raw())), nil
	case row.Date, row.DateTime, row.Timestamp:
		return moment{v}, nil
	case row.Set, row.JSON, row.Geometry, row.Vector:
		decoder := json.NewDecoder(bytes.NewReader(v.AppendJSON(nil)))
		decoder.UseNumber()
		var decoded any
		err := decoder.Decode(&decoded)
		return row.ReplaceNumbers(decoded, operand), err
	default:
		return v.Raw(), nil
	}
}

// operand returns a number that operators take.
func operand(n json.Number) any {
	if d, err := decimal.NewFromString(string(n)); err == nil && !strings.ContainsAny(string(n), ".eE") {
		return integer(d)
	}
	f, _ := n.Float64()
	return f
}

// withTypes gives the fields of embedded rows back the types that JSON took from them.
func withTypes(decoded any, layout *row.Layout) any {
	if layout == nil {
		return decoded
	}
	list, _ := decoded.([]any)
	for _, element := range list {
		withTypes(element, layout)
	}
	object, _ := decoded.(map[string]any)
	for _, field := range layout.Fields {
		text, isText := object[field.Name].(string)
		switch {
		case !isText:
			withTypes(object[field.Name], field.Nested)
		case field.Kind == row.Decimal:
			object[field.Name], _ = fromRow(row.StringValue(row.Decimal, text))
		case field.Kind == row.Date || field.Kind == row.DateTime || field.Kind == row.Timestamp:
			// Any offset goes, so that it is the value that the column would give.
			if end := strings.LastIndexAny(text, "Z+-"); end > len(time.DateOnly) {
				text = text[:end]
			}
			object[field.Name] = moment{row.StringValue(field.Kind, strings.Replace(text, "T", " ", 1))}
		}
	}
	return decoded
}

func toRow(result any) (row.Value, error) {
	switch v := result.(type) {
	case nil:
		return row.Value{}, nil
	case bool:
		return row.BoolValue(v), nil
	case int:
		return row.IntValue(int64(v)), nil
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return row.Value{}, nil
		}
		return row.FloatValue(row.Float64, v), nil
	case exact:
		return v.value(), nil
	case string:
		return row.StringValue(row.Text, v), nil
	case moment:
		return v.Value, nil
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(result); err != nil {
		return row.Value{}, err
	}
	return row.StringValue(row.JSON, strings.TrimSuffix(text.String(), "\n")), nil
}

// plain turns this package's own types into those that expr's functions know.
func plain(value any) any {
	switch v := value.(type) {
	case moment:
		return v.String()
	case exact:
		return v.InexactFloat64()
	}
	return value
}

// describe names a value's type for an error, which must not show the value.
func describe(value any) string {
	switch value.(type) {
	case int, float64, exact:
		return "a number"
	case bool:
		return "true or false"
	case string:
		return "text"
	case moment:
		return "a date"
	case []any:
		return "a list"
	case map[string]any:
		return "an object"
	}
	return fmt.Sprintf("a %T", value)
}
