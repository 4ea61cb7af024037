package client

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/redis/go-redis/v9"

	"github.com/tailrace-cdc/tailrace/internal/bloom"
)

// maxHashes is more than any filter has. A string that is no filter may claim billions.
const maxHashes = 2048

// Filter reads the key of a bloom rule. It is safe for concurrent use.
type Filter struct {
	client redis.UniversalClient
	key    string
	// size is what the header said last.
	size atomic.Pointer[bloom.Size]
}

// NewFilter returns the filter under a key.
func NewFilter(client redis.UniversalClient, key string) *Filter {
	f := &Filter{client: client, key: key}
	f.size.Store(&bloom.Size{})
	return f
}

// MayHold returns false only if no row has the member, which is the text of the rule's template.
// A filter that is missing, still filling or out of reach may hold anything.
func (f *Filter) MayHold(ctx context.Context, member string) (bool, error) {
	// The offsets depend on the header, which comes with the bits. So a new size takes a second try.
	for range 2 {
		assumed := *f.size.Load()
		fields := []any{"u32", 0, "u32", 32, "i64", 8 * bloom.BegunAt, "i64", 8 * bloom.EndedAt}
		for _, offset := range assumed.AppendOffsets(nil, member) {
			fields = append(fields, "u1", offset)
		}
		read, err := f.client.BitFieldRO(ctx, f.key, fields...).Result()
		if err != nil {
			return true, fmt.Errorf("cannot read the filter %s: %w", f.key, err)
		}
		size, begun, ended := bloom.Size{Bits: uint32(read[0]), Hashes: uint32(read[1])}, read[2], read[3]
		switch {
		case begun == 0 || begun != ended || size.Bits == 0 || size.Bits > bloom.MaxBits || size.Hashes > maxHashes:
			return true, nil
		case size == assumed:
			return !slices.Contains(read[4:], 0), nil
		}
		f.size.Store(&size)
	}
	return true, nil
}
