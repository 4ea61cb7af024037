package eval

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/shopspring/decimal"
)

func truth(value any) (bool, error) {
	switch v := value.(type) {
	case nil:
		return false, nil
	case bool:
		return v, nil
	}
	order, ok := compare(value, 0)
	if !ok {
		return false, fmt.Errorf("%s is neither true nor false; compare it with something", describe(value))
	}
	return order != 0, nil
}

// asExact converts any number. A float counts as the shortest decimal that reads
// back as it, and true as 1, since that is how MySQL stores it.
func asExact(value any) (exact, bool) {
	switch v := value.(type) {
	case exact:
		return v, true
	case int:
		return exact{decimal.NewFromInt(int64(v)), true}, true
	case bool:
		if v {
			return asExact(1)
		}
		return asExact(0)
	case float64:
		if !math.IsNaN(v) && !math.IsInf(v, 0) {
			return exact{Decimal: decimal.NewFromFloat(v)}, true
		}
	}
	return exact{}, false
}

func asMoment(value any) (moment, bool) {
	if text, ok := value.(string); ok {
		m, err := parseMoment(text)
		return m, err == nil
	}
	m, ok := value.(moment)
	return m, ok
}

// compare orders two numbers, two texts or two dates. Otherwise ok is false.
func compare(a, b any) (order int, ok bool) {
	switch x := a.(type) {
	case int:
		if y, ok := b.(int); ok {
			return cmp.Compare(x, y), true
		}
	case string:
		if y, ok := b.(string); ok {
			return strings.Compare(x, y), true
		}
	}
	if x, ok := asExact(a); ok {
		y, ok := asExact(b)
		return x.Cmp(y.Decimal), ok
	}
	x, okX := asMoment(a)
	y, okY := asMoment(b)
	return strings.Compare(x.sortable(), y.sortable()), okX && okY
}

func equal(a, b any) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	switch x := a.(type) {
	case []any:
		y, ok := b.([]any)
		return ok && slices.EqualFunc(x, y, equal)
	case map[string]any:
		y, ok := b.(map[string]any)
		return ok && maps.EqualFunc(x, y, equal)
	}
	order, ok := compare(a, b)
	return ok && order == 0
}

func comparison(operator string) func(args ...any) (any, error) {
	if operator == "==" || operator == "!=" {
		want := operator == "=="
		return func(args ...any) (any, error) { return equal(args[0], args[1]) == want, nil }
	}
	less, same := operator[0] == '<', len(operator) == 2
	return func(args ...any) (any, error) {
		if args[0] == nil || args[1] == nil {
			return false, nil
		}
		order, ok := compare(args[0], args[1])
		if !ok {
			return nil, mismatch(operator, args[0], args[1])
		}
		return order == 0 && same || order != 0 && less == (order < 0), nil
	}
}

func mismatch(operator string, a, b any) error {
	return fmt.Errorf("%s does not work on %s and %s", operator, describe(a), describe(b))
}

func in(args ...any) (any, error) {
	switch collection := args[1].(type) {
	case nil:
		return false, nil
	case []any:
		return slices.ContainsFunc(collection, func(element any) bool { return equal(args[0], element) }), nil
	case []string:
		name, ok := args[0].(string)
		return ok && slices.Contains(collection, name), nil
	case map[string]any:
		name, _ := args[0].(string)
		_, found := collection[name]
		return found, nil
	}
	return nil, mismatch("in", args[0], args[1])
}

func inRange(args ...any) (any, error) {
	low, lowOK := compare(args[0], args[1])
	high, highOK := compare(args[0], args[2])
	return lowOK && highOK && low >= 0 && high <= 0, nil
}

// member reads a field or an element. Whatever is not there is nil, as in MySQL's
// JSON_EXTRACT, so that one odd document does not get its row refused.
func member(args ...any) (any, error) {
	switch owner := args[0].(type) {
	case map[string]any:
		name, _ := args[1].(string)
		return owner[name], nil
	case []any:
		return element(owner, args[1]), nil
	case []string:
		return element(owner, args[1]), nil
	}
	return nil, nil
}

func element[T any](list []T, index any) any {
	i, ok := index.(int)
	if i < 0 {
		i += len(list)
	}
	if !ok || i < 0 || i >= len(list) {
		return nil
	}
	return list[i]
}

// arithmetic gives NULL for a NULL operand or a division by zero, as SQL does.
func arithmetic(operator string) func(args ...any) (any, error) {
	return nullIn(func(args ...any) (any, error) {
		a, b := args[0], args[1]
		if result, ok := smallArithmetic(operator, a, b); ok {
			return result, nil
		}
		x, okX := asExact(a)
		y, okY := asExact(b)
		if !okX || !okY {
			return concatenate(operator, a, b)
		}
		if y.IsZero() && (operator == "/" || operator == "%") {
			return nil, nil
		}
		_, floatX := a.(float64)
		_, floatY := b.(float64)
		f, exactly := exactOperators[operator]
		if !exactly || floatX || floatY {
			return floatOperators[operator](x.InexactFloat64(), y.InexactFloat64()), nil
		}
		if x.whole && y.whole {
			return integer(f(x.Decimal, y.Decimal)), nil
		}
		return exact{Decimal: f(x.Decimal, y.Decimal)}, nil
	})
}

// smallArithmetic is the quick way, for integers whose result cannot overflow.
func smallArithmetic(operator string, a, b any) (int, bool) {
	x, okX := a.(int)
	y, okY := b.(int)
	small := x == int(int32(x)) && y == int(int32(y))
	switch {
	case !okX || !okY:
	case operator == "%" && y != 0:
		return x % y, true
	case operator == "+" && small:
		return x + y, true
	case operator == "-" && small:
		return x - y, true
	case operator == "*" && small:
		return x * y, true
	}
	return 0, false
}

var exactOperators = map[string]func(x, y decimal.Decimal) decimal.Decimal{
	"+": decimal.Decimal.Add, "-": decimal.Decimal.Sub, "*": decimal.Decimal.Mul, "%": decimal.Decimal.Mod,
}

var floatOperators = map[string]func(x, y float64) float64{
	"+": func(x, y float64) float64 { return x + y },
	"-": func(x, y float64) float64 { return x - y },
	"*": func(x, y float64) float64 { return x * y },
	"/": func(x, y float64) float64 { return x / y },
	"%": math.Mod, "**": math.Pow, "^": math.Pow,
}

func concatenate(operator string, a, b any) (any, error) {
	x, okX := plain(a).(string)
	y, okY := plain(b).(string)
	if operator != "+" {
		return nil, mismatch(operator, a, b)
	}
	if !okX || !okY {
		return nil, fmt.Errorf("%w; string() makes text of a number", mismatch(operator, a, b))
	}
	return x + y, nil
}
