package binlog

import (
	"bytes"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/tailrace-cdc/tailrace/internal/row"
)

const tableIDBytes = 6

// TableID returns the number that ties a table map to the rows events after it.
func TableID(body []byte) uint64 {
	return mysql.FixedLengthInt(body[:min(len(body), tableIDBytes)])
}

// TableMap says how the rows events after it store a table's columns.
type TableMap struct {
	Name    row.TableName
	Columns []StoredColumn
	// Metadata has what binlog_row_metadata adds, if anything.
	Metadata *replication.TableMapEvent
}

// StoredColumn is a column's type as the log has it.
type StoredColumn struct {
	// Type is one of the protocol's MYSQL_TYPE constants.
	Type byte
	// Size is the precision of a decimal, the width of a BIT, the longest length of a
	// string, or the bytes of an ENUM, of a SET or of a blob's length.
	Size int
	// Scale is the number of fractional digits of a decimal or a time.
	Scale int
	// Compressed is MariaDB's column attribute.
	Compressed bool
}

// compressedTypes maps MariaDB's compressed types to those whose metadata they share.
var compressedTypes = map[byte]byte{140: mysql.MYSQL_TYPE_BLOB, 141: mysql.MYSQL_TYPE_VARCHAR}

// ParseTableMap decodes the body of a table map event.
func ParseTableMap(body []byte) (m *TableMap, err error) {
	defer recovered(&err)
	// Without its parser the library expects no table id.
	body = bytes.Clone(body[tableIDBytes:])
	c := cursor{body[2:]}
	m = &TableMap{Metadata: &replication.TableMapEvent{}}
	for _, name := range []*string{&m.Name.DB, &m.Name.Table} {
		*name = string(c.counted(1))
		c.take(1)
	}
	types := c.take(int(c.packedInt()))
	m.Columns = make([]StoredColumn, len(types))
	for i, t := range types {
		if plain, ok := compressedTypes[t]; ok {
			types[i], m.Columns[i].Compressed = plain, true
		}
	}
	if err := m.Metadata.Decode(body); err != nil {
		return nil, err
	}
	for i, meta := range m.Metadata.ColumnMeta {
		m.Columns[i].describe(types[i], int(meta))
	}
	return m, nil
}

func (c *StoredColumn) describe(t byte, meta int) {
	c.Type, c.Size = t, meta
	high, low := meta>>8, meta&0xFF
	switch t {
	case mysql.MYSQL_TYPE_STRING:
		// The high byte is the real type, CHAR, ENUM or SET, but two of its bits are
		// borrowed, inverted, for lengths above 255.
		c.Type, c.Size = byte(high|0x30), low|(high&0x30^0x30)<<4
	case mysql.MYSQL_TYPE_NEWDECIMAL:
		c.Size, c.Scale = high, low
	case mysql.MYSQL_TYPE_BIT:
		c.Size = high*8 + low
	case mysql.MYSQL_TYPE_TIME2, mysql.MYSQL_TYPE_DATETIME2, mysql.MYSQL_TYPE_TIMESTAMP2:
		c.Size, c.Scale = 0, meta
	}
}
