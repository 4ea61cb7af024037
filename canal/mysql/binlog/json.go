package binlog

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/tailrace-cdc/tailrace/internal/row"
)

// The type tags of MySQL's binary JSON.
const (
	jsonSmallObject = iota
	jsonLargeObject
	jsonSmallArray
	jsonLargeArray
	jsonLiteral
	jsonInt16
	jsonUint16
	jsonInt32
	jsonUint32
	jsonInt64
	jsonUint64
	jsonDouble
	jsonString
	jsonOpaque = 15
)

// JSONStyle is what differs between servers in how they print JSON.
type JSONStyle struct {
	// BareWholes is set if the double 1.0 is printed as 1, as in MySQL 5.7.
	BareWholes bool
}

// appendDocument turns binary JSON into the text that the server prints for it,
// less the spaces. The two must agree to the byte, since a backfill gets the latter.
func (s JSONStyle) appendDocument(dst, document []byte) []byte {
	if len(document) == 0 {
		return append(dst, "null"...) // a NOT NULL column that was given no value
	}
	return s.appendJSON(dst, document[0], document[1:])
}

func (s JSONStyle) appendJSON(dst []byte, tag byte, data []byte) []byte {
	c := cursor{data}
	switch tag {
	case jsonSmallObject, jsonLargeObject, jsonSmallArray, jsonLargeArray:
		return s.appendContainer(dst, tag, data)
	case jsonLiteral:
		return append(dst, [...]string{"null", "true", "false"}[c.byte()]...)
	case jsonInt16, jsonInt32, jsonInt64:
		return strconv.AppendInt(dst, c.signed(2<<((tag-jsonInt16)/2)), 10)
	case jsonUint16, jsonUint32, jsonUint64:
		return strconv.AppendUint(dst, c.little(2<<((tag-jsonUint16)/2)), 10)
	case jsonDouble:
		return s.appendJSONDouble(dst, math.Float64frombits(c.little(8)))
	case jsonString:
		return row.AppendString(dst, row.Borrow(c.varintCounted()))
	case jsonOpaque:
		return appendOpaque(dst, c.byte(), c.varintCounted())
	}
	panic(fmt.Sprintf("JSON type %d is unknown", tag))
}

func (c *cursor) varintCounted() []byte {
	length, n := binary.Uvarint(c.rest)
	c.take(n)
	return c.take(int(length))
}

// appendContainer decodes an object or an array: a count, a size, an offset and a
// length for each key, then a tag and an offset for each value. A value that fits
// stands in place of its offset.
func (s JSONStyle) appendContainer(dst []byte, tag byte, data []byte) []byte {
	width, lastInline := 2, byte(jsonUint16)
	if tag == jsonLargeObject || tag == jsonLargeArray {
		width, lastInline = 4, jsonUint32
	}
	entries := cursor{data}
	count := int(entries.little(width))
	entries.take(width)
	brackets := "[]"
	var keys cursor
	if tag <= jsonLargeObject {
		brackets, keys = "{}", cursor{entries.take(count * (width + 2))}
	}
	dst = append(dst, brackets[0])
	for i := range count {
		if i > 0 {
			dst = append(dst, ',')
		}
		if tag <= jsonLargeObject {
			key := data[keys.little(width):]
			dst = append(row.AppendString(dst, row.Borrow(key[:keys.little(2)])), ':')
		}
		if valueTag := entries.byte(); valueTag >= jsonLiteral && valueTag <= lastInline {
			dst = s.appendJSON(dst, valueTag, entries.take(width))
		} else {
			dst = s.appendJSON(dst, valueTag, data[max(1, entries.little(width)):])
		}
	}
	return append(dst, brackets[1])
}

// appendJSONDouble writes the fewest digits that read back the same. The server uses
// an exponent only for the very small, and for the very large if they have no fraction.
func (s JSONStyle) appendJSONDouble(dst []byte, f float64) []byte {
	const smallest, largest = 1e-15, 1e15
	abs, whole := math.Abs(f), f == math.Trunc(f)
	if abs == 0 || abs >= smallest && (abs < largest || !whole) {
		if dst = strconv.AppendFloat(dst, f, 'f', -1, 64); whole && !s.BareWholes {
			dst = append(dst, ".0"...)
		}
		return dst
	}
	return append(dst, strings.Replace(strconv.FormatFloat(f, 'e', -1, 64), "+", "", 1)...)
}

// appendOpaque decodes an SQL value that was put in a document as it was.
func appendOpaque(dst []byte, sqlType byte, data []byte) []byte {
	const fractionBits = 24
	c := cursor{data}
	switch sqlType {
	case mysql.MYSQL_TYPE_NEWDECIMAL:
		precision, scale := int(c.byte()), int(c.byte())
		return appendDecimal(dst, &c, precision, scale)
	case mysql.MYSQL_TYPE_VAR_STRING:
		return row.AppendString(dst, row.Borrow(data))
	case mysql.MYSQL_TYPE_DATE:
		dst = appendPackedDateTime(append(dst, '"'), c.little(8)>>fractionBits)
		dst = dst[:len(dst)-len(" 00:00:00")]
	case mysql.MYSQL_TYPE_DATETIME, mysql.MYSQL_TYPE_TIMESTAMP:
		n := c.little(8)
		dst = appendFraction(appendPackedDateTime(append(dst, '"'), n>>fractionBits), n&(1<<fractionBits-1), 6)
	case mysql.MYSQL_TYPE_TIME:
		signed, n := appendSign(append(dst, '"'), c.signed(8))
		dst = appendFraction(appendPackedClock(signed, n>>fractionBits), n&(1<<fractionBits-1), 6)
	default:
		const bytesPerLine = 57
		dst = fmt.Appendf(dst, `"base64:type%d:`, sqlType)
		separator := ""
		for line := range slices.Chunk(data, bytesPerLine) {
			dst, separator = base64.StdEncoding.AppendEncode(append(dst, separator...), line), `\n`
		}
	}
	return append(dst, '"')
}
