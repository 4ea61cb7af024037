package row

import "unsafe"

const slabBytes = 32 << 10

// Slab hands out rows and strings cut from larger blocks, so that a row costs a
// fraction of an allocation. Blocks are never reused: the garbage collector frees
// each when nothing points into it. The zero Slab is ready to use.
type Slab struct {
	values []Value
	text   []byte
	pinned int
}

// Pin says that rows point at this many bytes from elsewhere. A block keeps all of
// them alive, so the slab lets go of one that holds too many.
func (s *Slab) Pin(bytes int) {
	if s.pinned += bytes; s.pinned > 32*slabBytes {
		s.values, s.pinned = nil, 0
	}
}

// Row returns a row of n NULLs.
func (s *Slab) Row(n int) Row {
	if len(s.values) < n {
		s.values, s.pinned = make([]Value, max(n, slabBytes/int(unsafe.Sizeof(Value{})))), 0
	}
	r := s.values[:n:n]
	s.values = s.values[n:]
	return r
}

// String returns a copy of b.
func (s *Slab) String(b []byte) string {
	if len(b) > slabBytes/4 {
		return string(b)
	}
	if cap(s.text)-len(s.text) < len(b) {
		s.text = make([]byte, 0, slabBytes)
	}
	s.text = append(s.text, b...)
	return Borrow(s.text[len(s.text)-len(b):])
}
