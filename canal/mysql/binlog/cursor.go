package binlog

import "fmt"

// cursor reads the fields of an event in turn. Reading past the end panics, and
// each exported function that uses one turns that into an error with recovered.
type cursor struct {
	rest []byte
}

func recovered(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%w: %v", ErrDamaged, cause)
	}
}

func (c *cursor) take(n int) []byte {
	taken, rest := c.rest[:n], c.rest[n:]
	c.rest = rest
	return taken
}

func (c *cursor) byte() byte { return c.take(1)[0] }

// little reads an unsigned integer whose least significant byte comes first.
func (c *cursor) little(n int) (value uint64) {
	for i, b := range c.take(n) {
		value |= uint64(b) << (8 * i)
	}
	return value
}

// big reads an unsigned integer whose most significant byte comes first.
func (c *cursor) big(n int) (value uint64) {
	for _, b := range c.take(n) {
		value = value<<8 | uint64(b)
	}
	return value
}

// signed is little for a signed integer.
func (c *cursor) signed(n int) int64 { return int64(c.little(n)<<(64-8*n)) >> (64 - 8*n) }

// counted reads a length of n bytes, then that many bytes.
func (c *cursor) counted(n int) []byte { return c.take(int(c.little(n))) }

// packedInt reads the protocol's length-encoded integer.
func (c *cursor) packedInt() uint64 {
	switch first := c.byte(); first {
	case 0xfc:
		return c.little(2)
	case 0xfd:
		return c.little(3)
	case 0xfe:
		return c.little(8)
	default:
		return uint64(first)
	}
}
