package row

import (
	"encoding/binary"
	"iter"
)

// AppendPacked appends the layout's fields of some rows, with their types, for Unpack.
func (l *Layout) AppendPacked(dst []byte, rows []Row) []byte {
	for _, r := range rows {
		for i := range l.Fields {
			v := r[l.Fields[i].Index]
			for _, n := range [...]uint64{uint64(v.kind), v.num, uint64(v.stored), uint64(len(v.str))} {
				dst = binary.AppendUvarint(dst, n)
			}
			dst = append(dst, v.str...)
		}
	}
	return dst
}

// Unpack yields the records that AppendPacked was given. Each lasts until the next.
func (l *Layout) Unpack(packed string) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		width := 0
		for i := range l.Fields {
			width = max(width, l.Fields[i].Index+1)
		}
		record, rest := Record{Layout: l, Values: make(Row, width)}, StringValue(Bytes, packed).Bytes()
		next := func() uint64 {
			n, size := binary.Uvarint(rest)
			rest = rest[size:]
			return n
		}
		for len(rest) > 0 {
			for i := range l.Fields {
				v := Value{kind: Kind(next()), num: next(), stored: uint32(next())}
				size := next()
				v.str, rest = Borrow(rest[:size]), rest[size:]
				record.Values[l.Fields[i].Index] = v
			}
			if !yield(record) {
				return
			}
		}
	}
}
