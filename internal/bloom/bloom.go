// Package bloom is the format of a Bloom filter in a Redis string, which the sink writes and
// the client reads. docs/client.md gives it for other languages.
//
// The header is in the same key as the bits, so a filter that is evicted and then written
// to again has none, and says "maybe".
package bloom

import (
	"crypto/sha256"
	"encoding/binary"
	"math"
)

// The header is Size.Bits and Size.Hashes in four bytes each, then the number of the fill that
// began last and of the one that ended last, in eight each. All are big-endian and positive.
// The filter is whole if the two numbers are the same, and not 0.
const (
	BegunAt     = 8
	EndedAt     = 16
	HeaderBytes = 24
)

// MaxBits is what the longest Redis string has room for.
const MaxBits = 1<<32 - 8*HeaderBytes

// Size is how many bits a filter has, and how many of them each member sets.
type Size struct {
	Bits, Hashes uint32
}

// SizeFor returns the smallest filter that is wrong at the given rate once it holds so many
// members. It fails if that has more than MaxBits.
func SizeFor(capacity int, errorRate float64) (size Size, ok bool) {
	hashes := max(1, math.Round(-math.Log2(errorRate)))
	bits := math.Ceil(-hashes * float64(capacity) / math.Log1p(-math.Pow(errorRate, 1/hashes)))
	if bits > MaxBits {
		return size, false
	}
	return Size{uint32(bits), uint32(hashes)}, true
}

// AppendOffsets appends the places of a member's bits, counted from the start of the string.
func (s Size) AppendOffsets(dst []uint32, member string) []uint32 {
	digest := sha256.Sum256([]byte(member))
	// With 48 bits of each, the sums are exact in languages that have only doubles.
	first, step := binary.BigEndian.Uint64(digest[:])>>16, binary.BigEndian.Uint64(digest[6:])>>16
	for i := range uint64(s.Hashes) {
		dst = append(dst, 8*HeaderBytes+uint32((first+i*step)%uint64(s.Bits)))
	}
	return dst
}

// Beginning returns the whole of a filter as a fill begins.
func (s Size) Beginning(fill uint64) string {
	header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, s.Bits), s.Hashes)
	return string(binary.BigEndian.AppendUint64(header, fill))
}

// Ending returns what goes at EndedAt once a fill has added every row.
func Ending(fill uint64) string { return string(binary.BigEndian.AppendUint64(nil, fill)) }
