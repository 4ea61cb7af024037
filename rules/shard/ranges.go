package shard

import (
	"errors"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/tailrace-cdc/tailrace/internal/row"
)

// ranges has the bounds in each form in which they ascend. The others are nil. A value's
// kind picks the form.
type ranges struct {
	numbers []decimal.Decimal
	// integers are the numbers, if they all fit. They spare most values an allocation.
	integers       []int64
	moments, texts []string
}

func newRanges(bounds []string) (r ranges, err error) {
	r.texts = ascending(bounds, func(text string) (string, error) { return text, nil }, strings.Compare)
	r.moments = ascending(bounds, parseMoment, strings.Compare)
	r.numbers = ascending(bounds, func(text string) (decimal.Decimal, error) { return asNumber(row.StringValue(row.Text, text)) }, decimal.Decimal.Cmp)
	if !slices.ContainsFunc(r.numbers, func(n decimal.Decimal) bool { return !n.IsInteger() || !n.BigInt().IsInt64() }) {
		for _, n := range r.numbers {
			r.integers = append(r.integers, n.IntPart())
		}
	}
	if r.texts == nil && r.moments == nil && r.numbers == nil {
		return r, errors.New("range needs bounds that ascend: the first value of each range but the first, as in [1000000, 2000000]")
	}
	return r, nil
}

func ascending[T any](bounds []string, parse func(string) (T, error), compare func(a, b T) int) []T {
	parsed := []T{}
	for i, text := range bounds {
		bound, err := parse(text)
		if err != nil || i > 0 && compare(parsed[i-1], bound) >= 0 {
			return nil
		}
		parsed = append(parsed, bound)
	}
	return parsed
}

// parseMoment returns a date or a time in the form that sortable gives.
func parseMoment(text string) (moment string, err error) {
	const layout = time.DateTime + ".999999"
	for _, form := range []string{time.DateOnly, layout, layout + "Z07:00"} {
		var t time.Time
		if t, err = time.Parse(form, strings.Replace(text, "T", " ", 1)); err == nil {
			return sortable(t.UTC().Format(layout)), nil
		}
	}
	return "", err
}

func sortable(moment string) string { return strings.TrimSuffix(row.TrimFraction(moment), " 00:00:00") }

func isNumber(kind row.Kind) bool { return kind >= row.Int && kind <= row.Decimal }

func isMoment(kind row.Kind) bool {
	return kind == row.Date || kind == row.DateTime || kind == row.Timestamp
}

func (r *ranges) check(kind row.Kind) error {
	switch {
	case isNumber(kind) && r.numbers == nil:
		return errors.New("the value is a number, so the bounds must be numbers that ascend")
	case isMoment(kind) && r.moments == nil:
		return errors.New("the value is a date, so the bounds must be dates that ascend, as in 2027-01-01")
	case kind == row.Text && r.texts == nil:
		return errors.New(`the value is text, so the bounds must ascend by their bytes, in which "10" comes before "9"`)
	case !isNumber(kind) && !isMoment(kind) && kind != row.Text && kind != row.Null:
		return errors.New("range takes numbers, text and dates; use another method")
	}
	return nil
}

// find returns the number of a value's range.
func (r *ranges) find(v row.Value) (int, error) {
	switch kind := v.Kind(); {
	case r.check(kind) != nil:
		return 0, r.check(kind)
	case r.integers != nil && (kind == row.Int || kind == row.Uint && v.Int() >= 0):
		return sort.Search(len(r.integers), func(i int) bool { return r.integers[i] > v.Int() }), nil
	case isNumber(kind):
		n, err := asNumber(v)
		return sort.Search(len(r.numbers), func(i int) bool { return r.numbers[i].GreaterThan(n) }), err
	case isMoment(kind):
		return sort.Search(len(r.moments), func(i int) bool { return r.moments[i] > sortable(v.Raw()) }), nil
	default:
		return sort.Search(len(r.texts), func(i int) bool { return r.texts[i] > v.Raw() }), nil
	}
}
