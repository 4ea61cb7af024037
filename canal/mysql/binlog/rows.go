package binlog

import (
	"bytes"
	"compress/flate"
	"fmt"
	"io"
	"math"
	"math/bits"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/tailrace-cdc/tailrace/internal/row"
)

// rowsFormat is what a rows event's type says about it.
type rowsFormat struct {
	before, after bool
	// extra says that there is an extra header, and edits that JSON may come as edits.
	extra, edits, compressed bool
}

var rowsFormats = [256]rowsFormat{
	replication.WRITE_ROWS_EVENTv1:                      {after: true},
	replication.UPDATE_ROWS_EVENTv1:                     {before: true, after: true},
	replication.DELETE_ROWS_EVENTv1:                     {before: true},
	replication.WRITE_ROWS_EVENTv2:                      {after: true, extra: true},
	replication.UPDATE_ROWS_EVENTv2:                     {before: true, after: true, extra: true},
	replication.DELETE_ROWS_EVENTv2:                     {before: true, extra: true},
	replication.PARTIAL_UPDATE_ROWS_EVENT:               {before: true, after: true, extra: true, edits: true},
	replication.MARIADB_WRITE_ROWS_COMPRESSED_EVENT_V1:  {after: true, compressed: true},
	replication.MARIADB_UPDATE_ROWS_COMPRESSED_EVENT_V1: {before: true, after: true, compressed: true},
	replication.MARIADB_DELETE_ROWS_COMPRESSED_EVENT_V1: {before: true, compressed: true},
}

// IsRows reports whether the event holds rows.
func (e *Event) IsRows() bool { return rowsFormats[e.Type].before || rowsFormats[e.Type].after }

// MayCascade reports whether a rows event deletes or updates with foreign keys on.
func (e *Event) MayCascade() bool {
	const noForeignKeyChecks = 2
	return rowsFormats[e.Type].before && len(e.Body) > tableIDBytes && e.Body[tableIDBytes]&noForeignKeyChecks == 0
}

// Column is a stored column, and what the table's definition adds to it.
type Column struct {
	StoredColumn
	// Kind is the kind of the values that the decoder makes.
	Kind row.Kind
	// Finish, if set, makes the final value of that: a label of an ENUM's index, say.
	Finish func(row.Value, *row.Slab) row.Value
}

// Decoder decodes rows events. The zero Decoder is ready to use.
type Decoder struct {
	JSON    JSONStyle
	slab    row.Slab
	scratch []byte
}

// Decode appends the changes in a rows event. They point into the event's body,
// which must never change again.
func (d *Decoder) Decode(changes []row.Change, e *Event, columns []Column) (_ []row.Change, err error) {
	defer recovered(&err)
	format := rowsFormats[e.Type]
	c := &cursor{e.Body[tableIDBytes+2:]}
	if format.extra {
		c.take(int(c.little(2)) - 2)
	}
	if n := c.packedInt(); n != uint64(len(columns)) {
		return nil, fmt.Errorf("%w: it has %d columns, and its table map %d", ErrDamaged, n, len(columns))
	}
	first := readPresence(c, len(columns))
	second := first
	if format.before && format.after {
		second = readPresence(c, len(columns))
	}
	if format.compressed {
		if c.rest, err = mysql.DecompressMariadbData(c.rest); err != nil {
			return nil, err
		}
	}
	d.slab.Pin(len(c.rest))
	// An insert of nothing but defaults has an empty image.
	for more := true; more; more = len(c.rest) > 0 && first.count+second.count > 0 {
		var change row.Change
		var edited []byte
		if format.before {
			change.Before = d.image(c, columns, first, nil, nil, &change.Partial)
		}
		if format.edits && c.packedInt() != 0 {
			edited = c.take((countJSON(columns) + 7) / 8)
		}
		if format.after {
			change.After = d.image(c, columns, second, edited, change.Before, &change.Partial)
		}
		changes = append(changes, change)
	}
	return changes, nil
}

// presence says which columns an image has.
type presence struct {
	bitmap []byte
	count  int
}

func readPresence(c *cursor, columns int) presence {
	p := presence{bitmap: c.take((columns + 7) / 8)}
	for i, b := range p.bitmap {
		p.count += bits.OnesCount8(b << max(0, 8*(i+1)-columns))
	}
	return p
}

func bit(bitmap []byte, i int) bool { return bitmap[i>>3]&(1<<(i&7)) != 0 }

func countJSON(columns []Column) (n int) {
	for i := range columns {
		if columns[i].Type == mysql.MYSQL_TYPE_JSON {
			n++
		}
	}
	return n
}

// image decodes one row. A column that an update leaves out is as it was before.
func (d *Decoder) image(c *cursor, columns []Column, present presence, edited []byte, before row.Row, partial *bool) row.Row {
	r := d.slab.Row(len(columns))
	nulls := c.take((present.count + 7) / 8)
	stored, documents := 0, 0
	for i := range columns {
		column := &columns[i]
		if column.Type == mysql.MYSQL_TYPE_JSON {
			documents++
		}
		if !bit(present.bitmap, i) {
			if r[i] = row.MissingValue(); before != nil {
				r[i] = before[i]
			}
			*partial = true
			continue
		}
		switch stored++; {
		case bit(nulls, stored-1):
		case edited != nil && column.Type == mysql.MYSQL_TYPE_JSON && bit(edited, documents-1):
			c.counted(column.Size)
			r[i], *partial = row.UnreadableValue(0), true
		case column.Finish == nil:
			r[i] = d.value(c, column)
		default:
			r[i] = column.Finish(d.value(c, column), &d.slab)
			*partial = *partial || r[i].Kind() == row.Missing
		}
	}
	return r
}

var integerBytes = [256]int{
	mysql.MYSQL_TYPE_TINY: 1, mysql.MYSQL_TYPE_SHORT: 2, mysql.MYSQL_TYPE_INT24: 3, mysql.MYSQL_TYPE_LONG: 4, mysql.MYSQL_TYPE_LONGLONG: 8,
}

func (d *Decoder) value(c *cursor, column *Column) row.Value {
	if n := integerBytes[column.Type]; n > 0 {
		if column.Kind == row.Uint {
			return row.UintValue(c.little(n))
		}
		return row.IntValue(c.signed(n))
	}
	switch column.Type {
	case mysql.MYSQL_TYPE_STRING, mysql.MYSQL_TYPE_VARCHAR, mysql.MYSQL_TYPE_VAR_STRING:
		return column.bytes(c.counted(1 + min(column.Size>>8, 1)))
	case mysql.MYSQL_TYPE_BLOB, mysql.MYSQL_TYPE_GEOMETRY, mysql.MYSQL_TYPE_VECTOR:
		return column.bytes(c.counted(column.Size))
	case mysql.MYSQL_TYPE_FLOAT:
		return row.FloatValue(row.Float32, float64(math.Float32frombits(uint32(c.little(4)))))
	case mysql.MYSQL_TYPE_DOUBLE:
		return row.FloatValue(row.Float64, math.Float64frombits(c.little(8)))
	case mysql.MYSQL_TYPE_ENUM, mysql.MYSQL_TYPE_SET:
		return row.UintValue(c.little(column.Size))
	case mysql.MYSQL_TYPE_BIT:
		return row.UintValue(c.big((column.Size + 7) / 8))
	case mysql.MYSQL_TYPE_YEAR:
		year := c.little(1)
		return row.UintValue(year + 1900*min(year, 1))
	case mysql.MYSQL_TYPE_NEWDECIMAL:
		d.scratch = appendDecimal(d.scratch[:0], c, column.Size, column.Scale)
	case mysql.MYSQL_TYPE_JSON:
		d.scratch = d.JSON.appendDocument(d.scratch[:0], c.counted(column.Size))
	default:
		d.scratch = appendTemporal(d.scratch[:0], c, &column.StoredColumn)
	}
	return row.StringValue(column.Kind, d.slab.String(d.scratch))
}

func (column *Column) bytes(stored []byte) row.Value {
	if column.Compressed && len(stored) > 0 {
		stored = inflate(stored)
	}
	return row.BorrowedValue(column.Kind, stored)
}

// inflate unpacks a value of a COMPRESSED column. Its first byte is 0 if it was not
// worth packing. Otherwise it says how long the length after it is, and whether the
// data goes without zlib's two-byte header.
func inflate(stored []byte) []byte {
	const lengthBytes, bare = 0x07, 0x08
	c := cursor{stored}
	header := c.byte()
	if header == 0 {
		return c.rest
	}
	value := make([]byte, c.big(int(header&lengthBytes)))
	if header&bare == 0 {
		c.take(2)
	}
	if _, err := io.ReadFull(flate.NewReader(bytes.NewReader(c.rest)), value); err != nil {
		panic(err)
	}
	return value
}
