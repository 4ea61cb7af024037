package row

import "strings"

// CellType is as much of a cell's type as a store of typed documents can tell from its value.
type CellType byte

// The types. They are stored in patterns.
const (
	NumberCell CellType = 'n'
	FloatCell  CellType = 'f'
	BytesCell  CellType = 'b'
	MomentCell CellType = 'm'
	TextCell   CellType = 't'
)

// CellType returns that of the column's values. A time that is finer than milliseconds is text.
func (c Column) CellType() CellType {
	switch c.Kind {
	case Int, Uint, Decimal:
		return NumberCell
	case Float32, Float64:
		return FloatCell
	case Bytes:
		return BytesCell
	case Date, DateTime, Timestamp:
		if c.Scale <= 3 {
			return MomentCell
		}
	default:
	}
	return TextCell
}

// KeyForm says what the cells of a key are, so that they lead to typed values with no table at hand.
type KeyForm []KeyPart

// KeyPart describes one cell. A lone one has no name.
type KeyPart struct {
	Type CellType
	Name string
}

// String returns text that ParseKeyForm reads.
func (f KeyForm) String() string {
	var text []byte
	for i, part := range f {
		if i > 0 {
			text = append(text, CellEnd)
		}
		text = StringValue(Text, part.Name).AppendCell(append(text, byte(part.Type)))
	}
	return string(text)
}

// ParseKeyForm is the reverse of String.
func ParseKeyForm(text string) (f KeyForm) {
	for part := range strings.SplitSeq(text, string(CellEnd)) {
		if part != "" {
			f = append(f, KeyPart{CellType(part[0]), ParseCell(part[1:], Text).Raw()})
		}
	}
	return f
}
