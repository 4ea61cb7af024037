// Package shard says where a value's rows live. It imports nothing of the engine, so that
// an application can route as Tailrace does.
package shard

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
	"unicode/utf16"

	"github.com/shopspring/decimal"

	"github.com/tailrace-cdc/tailrace/internal/row"
)

// Method is a way to pick one of several parts by a value.
type Method string

// The methods.
const (
	Slots     Method = "slots"
	Mod       Method = "mod"
	CRC32     Method = "crc32"
	Java      Method = "java"
	Ketama    Method = "ketama"
	Range     Method = "range"
	Broadcast Method = "broadcast"
)

// Methods lists their names, the default first.
var Methods = []string{string(Slots), string(Mod), string(CRC32), string(Java), string(Ketama), string(Range), string(Broadcast)}

// MaxTables is the most parts that a layout may have.
const MaxTables = slotCount

// Shard is one server of a sink.
type Shard struct {
	Name string `json:"name"`
	// Address is its host and port, and Database what follows them in its URL.
	Address  string `json:"address"`
	Database string `json:"database,omitempty"`
	Weight   int    `json:"weight"`
}

// Layout is one rule's routing table. The method picks a part, and part p is on shard p mod n.
type Layout struct {
	Method Method `json:"method"`
	// Shards has none of weight 0.
	Shards []Shard `json:"shards"`
	// Tables is the number of parts, or 0 for one on each shard.
	Tables int `json:"tables,omitempty"`
	// JavaType is "int" if integers hash as Java's Integer rather than its Long.
	JavaType string `json:"java_type,omitempty"`
	// Bounds has the first value of each range but the first, and Owners the part of each range.
	Bounds []string `json:"bounds,omitempty"`
	Owners []int    `json:"owners,omitempty"`
	// Slots has the part of each slot.
	Slots []int `json:"slots,omitempty"`
}

// Parts returns how many parts there are.
func (l *Layout) Parts() int { return cmp.Or(l.Tables, len(l.Shards)) }

// ShardOf returns the shard that has a part.
func (l *Layout) ShardOf(part int) Shard { return l.Shards[part%len(l.Shards)] }

// Router picks parts by a Layout. It is never modified.
type Router struct {
	Layout
	ring   []point
	ranges ranges
}

// NewRouter readies a layout. It gives out the slots or the ranges, if that has not been done.
func NewRouter(layout Layout) (*Router, error) {
	r := &Router{Layout: layout}
	var err error
	switch r.Method {
	case Slots:
		if r.Slots == nil {
			r.Slots = firstSlots(&r.Layout)
		}
	case Ketama:
		r.ring = newRing(r.Shards)
		for i, s := range r.Shards {
			if first := slices.IndexFunc(r.Shards, func(other Shard) bool { return other.Address == s.Address }); first < i {
				err = fmt.Errorf("ketama tells shards apart by host and port, and %s and %s have the same address; use slots", r.Shards[first].Name, s.Name)
			}
		}
	case Range:
		r.ranges, err = newRanges(r.Bounds)
		for i := len(r.Owners); i <= len(r.Bounds); i++ {
			r.Owners = append(r.Owners, i%r.Parts())
		}
	default:
	}
	return r, err
}

// CheckKind returns an error if the method has no place for values of a kind. Null stands
// for a kind that is not known.
func (r *Router) CheckKind(kind row.Kind) error {
	integer := kind == row.Int || kind == row.Uint || kind == row.Null
	switch {
	case r.Method == Mod && !integer && kind != row.Decimal && kind != row.Text:
		return errors.New("mod takes whole numbers; use div(a, b) in place of a / b, or another method")
	case r.Method == Java && !integer && kind != row.Text:
		return errors.New("java takes integers and text; use another method, or an expression that gives what the application hashes")
	case r.Method == Range:
		return r.ranges.check(kind)
	}
	return nil
}

// Part returns the part that has a value's rows. NULL is in the first, as in MySQL's own
// partitions. With Broadcast every part has them, and the result means nothing.
func (r *Router) Part(v row.Value) (int, error) {
	if v.Kind() == row.Null {
		return 0, nil
	}
	switch n := r.Parts(); r.Method {
	case Slots:
		return r.Slots[checksum(v)%slotCount], nil
	case CRC32:
		return int(checksum(v) % uint32(n)), nil
	case Mod:
		return modulo(v, n)
	case Java:
		hash, err := r.javaHash(v)
		return int(max(int64(hash), -int64(hash)) % int64(n)), err
	case Ketama:
		return onRing(r.ring, appendText(nil, v)), nil
	case Range:
		i, err := r.ranges.find(v)
		return r.Owners[i], err
	default:
		return 0, nil
	}
}

// appendText appends a value as MySQL's string functions see it.
func appendText(dst []byte, v row.Value) []byte {
	if v.Kind() >= row.Decimal {
		return append(dst, v.Raw()...)
	}
	return v.AppendText(dst)
}

func checksum(v row.Value) uint32 {
	if v.Kind() >= row.Decimal {
		return crc32.ChecksumIEEE(v.Bytes())
	}
	return crc32.ChecksumIEEE(v.AppendText(make([]byte, 0, 24)))
}

func modulo(v row.Value, n int) (int, error) {
	var remainder int64
	switch v.Kind() {
	case row.Uint:
		return int(v.Uint() % uint64(n)), nil
	case row.Int, row.Bool:
		remainder = v.Int() % int64(n)
	default:
		number, err := asNumber(v)
		if err != nil || !number.IsInteger() {
			return 0, errors.New("mod takes whole numbers, and this value is none")
		}
		remainder = number.Mod(decimal.NewFromInt(int64(n))).IntPart()
	}
	return (int(remainder) + n) % n, nil
}

// asNumber takes no exponent from text, which could stand for a billion digits.
func asNumber(v row.Value) (decimal.Decimal, error) {
	switch {
	case v.Kind() == row.Float32 || v.Kind() == row.Float64:
		return decimal.NewFromString(string(v.AppendText(nil)))
	case slices.ContainsFunc(v.Bytes(), func(c byte) bool { return c == 'e' || c == 'E' }):
		return decimal.Zero, errors.New("it is not a number")
	}
	return decimal.NewFromString(string(appendText(nil, v)))
}

func (r *Router) javaHash(v row.Value) (int32, error) {
	switch {
	case v.Kind() == row.Text:
		return JavaString(v.Raw()), nil
	case v.Kind() != row.Int && v.Kind() != row.Uint:
		return 0, errors.New("java takes text and 64-bit integers, and this value is neither")
	case r.JavaType != "int":
		return JavaLong(v.Uint()), nil
	case v.Kind() == row.Uint && v.Uint() > math.MaxInt32, v.Int() != int64(int32(v.Int())):
		return 0, errors.New("the value does not fit Java's int; remove java_type if the application uses a long")
	}
	return int32(v.Int()), nil
}

// JavaLong is Java's Long.hashCode.
func JavaLong(bits uint64) int32 { return int32(bits ^ bits>>32) }

// JavaString is Java's String.hashCode.
func JavaString(text string) (hash int32) {
	for _, unit := range utf16.Encode([]rune(text)) {
		hash = 31*hash + int32(unit)
	}
	return hash
}
