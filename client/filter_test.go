package client_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/client"
	"github.com/tailrace-cdc/tailrace/internal/bloom"
)

func TestFilter(t *testing.T) {
	const key, members = "filter", 200
	ctx, r, b := t.Context(), redisServer.Client(), redisBackend()
	filter, other := client.NewFilter(r, key), startPHP(t, b)
	// held counts the members, from the first on, that the filter may hold.
	held := func(first int) (n int) {
		for i := range members {
			member := fmt.Sprint("é", first+i)
			maybe := must(filter.MayHold(ctx, member))
			if _, err := other.call(ctx, nil, "filter", member); maybe != (err == nil) {
				t.Fatalf("of %s, Go says %t and PHP %v", member, maybe, err)
			}
			if maybe {
				n++
			}
		}
		return n
	}
	add := func(size bloom.Size) {
		pipe := r.Pipeline()
		for i := range members {
			for _, offset := range size.AppendOffsets(nil, fmt.Sprint("é", i)) {
				pipe.SetBit(ctx, key, int64(offset), 1)
			}
		}
		must(pipe.Exec(ctx))
	}

	b.del(key)
	expect(t, held(members), members)
	b.set(key, strings.Repeat("x", 100))
	expect(t, held(members), members)
	for fill, rate := range []float64{0.01, 0.0001} {
		size, _ := bloom.SizeFor(members, rate)
		b.del(key) // evicted, and written to again
		add(size)
		expect(t, held(members), members)
		b.set(key, size.Beginning(uint64(fill+1)))
		expect(t, held(0), members)
		add(size)
		must(r.SetRange(ctx, key, bloom.EndedAt, bloom.Ending(uint64(fill+1))).Result())
		expect(t, held(0), members)
		if wrong := held(members); wrong > members/20 {
			t.Errorf("it may hold %d of %d strangers", wrong, members)
		}
	}

	c, entry := b.cache(), newKey(t)
	expect(t, show(c.FetchFiltered(ctx, entry, filter, "stranger", fails(errDatabase))), "error: no such row")
	expect(t, show(c.FetchFiltered(ctx, entry, filter, "é1", gives("row"))), "row")
}
