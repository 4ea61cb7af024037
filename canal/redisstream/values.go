package redisstream

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/shopspring/decimal"
	"github.com/tidwall/gjson"

	"github.com/tailrace-cdc/tailrace/internal/mysql/schema"
	"github.com/tailrace-cdc/tailrace/internal/row"
)

// valueOf is the reverse of a value's JSON, with some latitude. Sinks trust a value to be one
// that its column could hold, so it refuses any other. Errors follow the column's name, and do not quote the value.
func valueOf(given gjson.Result, c *row.Column, zone *time.Location) (row.Value, error) {
	if given.Type == gjson.Null {
		if !c.Declared.Nullable {
			return row.Value{}, errors.New("cannot be null")
		}
		return row.Value{}, nil
	}
	switch c.Kind {
	case row.Int, row.Uint:
		return integerOf(numberText(given), c)
	case row.Float32, row.Float64:
		f, err := strconv.ParseFloat(numberText(given), map[row.Kind]int{row.Float32: 32, row.Float64: 64}[c.Kind])
		if err != nil || f-f != 0 {
			return row.Value{}, errors.New("must be a number in the range of a " + c.Declared.Type)
		}
		return row.FloatValue(c.Kind, f), nil
	case row.Decimal:
		return decimalOf(numberText(given), c.Declared)
	case row.JSON:
		var compact bytes.Buffer
		err := json.Compact(&compact, []byte(given.Raw))
		return row.BorrowedValue(row.JSON, compact.Bytes()), err
	case row.Set:
		return setOf(given, c.Declared)
	case row.Geometry, row.Vector:
		return row.Value{}, errors.New("is a " + c.Declared.Type + ", which an entry cannot give; leave it out")
	default:
	}
	switch {
	case given.Type != gjson.String:
		return row.Value{}, errors.New("must be a string")
	case c.Kind == row.Text:
		return textOf(given, c.Declared)
	case c.Kind == row.Bytes:
		return bytesOf(given.Str, c.Declared)
	case c.Kind == row.Time:
		return timeOf(given.Str, c.Scale)
	default:
		return momentOf(given.Str, c, zone)
	}
}

// numberText takes a number in a string too, since some languages cannot write a large one.
func numberText(given gjson.Result) string {
	switch given.Type {
	case gjson.True:
		return "1"
	case gjson.False:
		return "0"
	case gjson.String:
		return given.Str
	default:
		return given.Raw
	}
}

func integerOf(text string, c *row.Column) (v row.Value, err error) {
	bits := c.Bits
	if c.Declared.Type == "bit" {
		bits = max(1, c.Declared.Length)
	}
	if text = row.TrimFraction(text); c.Kind == row.Int {
		var n int64
		n, err = strconv.ParseInt(text, 10, bits)
		v = row.IntValue(n)
	} else {
		var n uint64
		n, err = strconv.ParseUint(text, 10, bits)
		v = row.UintValue(n)
	}
	if err != nil || c.Declared.Type == "year" && v.Uint() != 0 && (v.Uint() < 1901 || v.Uint() > 2155) {
		return v, errors.New("must be a whole number in the range of its " + c.Declared.Type)
	}
	return v, nil
}

// plainNumber bounds the exponent, which could otherwise stand for a billion digits.
var plainNumber = regexp.MustCompile(`^-?\d{1,80}(\.\d{1,80})?([eE][-+]?\d{1,2})?$`)

func decimalOf(text string, d *row.Declared) (row.Value, error) {
	if plainNumber.MatchString(text) {
		n, scale := decimal.RequireFromString(text), int32(d.Scale)
		if n.Equal(n.Truncate(scale)) && n.Abs().LessThan(decimal.New(1, int32(d.Length)-scale)) && (!d.Unsigned || !n.IsNegative()) {
			return row.StringValue(row.Decimal, n.StringFixed(scale)), nil
		}
	}
	return row.Value{}, fmt.Errorf("must be a number that its DECIMAL(%d,%d) holds without rounding", d.Length, d.Scale)
}

func textOf(given gjson.Result, d *row.Declared) (row.Value, error) {
	text := given.Str
	if d.Type == "char" {
		text = strings.TrimRight(text, " ")
	}
	switch limit := schema.LobBytes(d.Type); {
	case len(text)+2 != len(given.Raw) && strings.Count(text, "\uFFFD") > strings.Count(given.Raw, "\uFFFD")+strings.Count(strings.ToLower(given.Raw), `\ufffd`):
		return row.Value{}, errors.New("has half of a surrogate pair, which is no character")
	case d.Labels != nil && !slices.Contains(d.Labels, text):
		return row.Value{}, fmt.Errorf("must be one of %.200q", d.Labels)
	case d.Length > 0 && len(text) > d.Length && utf8.RuneCountInString(text) > d.Length:
		return row.Value{}, fmt.Errorf("is longer than %d characters", d.Length)
	case limit > 0 && int64(len(text)) > limit:
		return row.Value{}, fmt.Errorf("is longer than %d bytes", limit)
	}
	return row.StringValue(row.Text, text), nil
}

func setOf(given gjson.Result, d *row.Declared) (row.Value, error) {
	var chosen []string
	if json.Unmarshal([]byte(given.Raw), &chosen) != nil || slices.ContainsFunc(chosen, func(label string) bool { return !slices.Contains(d.Labels, label) }) {
		return row.Value{}, fmt.Errorf("must be an array of some of %.200q", d.Labels)
	}
	inOrder := slices.DeleteFunc(slices.Clone(d.Labels), func(label string) bool { return !slices.Contains(chosen, label) })
	return row.StringValue(row.Set, strings.Join(inOrder, ",")), nil
}

func bytesOf(text string, d *row.Declared) (row.Value, error) {
	decoded, err := base64.StdEncoding.DecodeString(text)
	if limit := cmp.Or(int64(d.Length), schema.LobBytes(d.Type)); err != nil || int64(len(decoded)) > limit {
		return row.Value{}, fmt.Errorf("must be at most %d bytes, in base64", limit)
	}
	if d.Type == "binary" {
		decoded = append(decoded, make([]byte, d.Length-len(decoded))...)
	}
	return row.BorrowedValue(row.Bytes, decoded), nil
}

// tick is the smallest step of a time with some fractional digits.
func tick(scale int) time.Duration {
	return [...]time.Duration{1e9, 1e8, 1e7, 1e6, 1e5, 1e4, 1e3}[min(scale, 6)]
}

func fractionLayout(scale int) string { return strings.TrimSuffix("."+strings.Repeat("0", scale), ".") }

var clockTime = regexp.MustCompile(`^(-?)(\d{1,3}):([0-5]\d):([0-5]\d(?:\.\d{1,9})?)$`)

func timeOf(text string, scale int) (row.Value, error) {
	const longest = 839*time.Hour - time.Second
	if parts := clockTime.FindStringSubmatch(text); parts != nil {
		d, _ := time.ParseDuration(parts[2] + "h" + parts[3] + "m" + parts[4] + "s") // it has that form
		if d = d.Round(tick(scale)); d == 0 {
			parts[1] = ""
		}
		if d <= longest {
			return row.StringValue(row.Time, fmt.Sprintf("%s%02d", parts[1], d/time.Hour)+time.Time{}.Add(d).Format(":04:05"+fractionLayout(scale))), nil
		}
	}
	return row.Value{}, errors.New(`must be a time such as "12:30:00"`)
}

// momentOf rounds extra digits, as MySQL does: most clocks give more than a column keeps.
func momentOf(text string, c *row.Column, zone *time.Location) (row.Value, error) {
	if c.Kind == row.Date {
		if _, err := time.Parse(time.DateOnly, text); err != nil {
			return row.Value{}, errors.New(`must be a date such as "2027-01-31"`)
		}
		return row.StringValue(row.Date, text), nil
	}
	const local = "2006-01-02T15:04:05"
	text = strings.Replace(text, " ", "T", 1)
	// A DATETIME with no offset stays as it is, even in the hour that the zone's clocks skip.
	given, kept := time.UTC, time.UTC
	if c.Kind == row.Timestamp {
		given = zone
	}
	layout := local
	if len(text) > len(local) && strings.ContainsAny(text[len(local):], "Z+-") {
		if layout = time.RFC3339; c.Kind == row.DateTime {
			kept = zone
		}
	}
	t, err := time.ParseInLocation(layout, text, given)
	if t = t.Round(tick(c.Scale)).In(kept); err != nil || t.Year() > 9999 || t.Year() < 0 {
		return row.Value{}, errors.New(`must be a date and a time such as "2027-01-31T12:00:00Z"`)
	}
	return row.StringValue(c.Kind, t.Format(time.DateTime+fractionLayout(c.Scale))), nil
}
