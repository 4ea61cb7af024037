package shard

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/row"
)

func TestResplitBoundsAndSpreadsRanges(t *testing.T) {
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 0))
		shards, rows := 2+random.IntN(4), 2000+random.IntN(60_000)
		splitRows := rows / (shards * (10 + random.IntN(20)))
		var sample Sample
		values := make([]row.Value, rows)
		for i := range values {
			values[i] = row.IntValue(int64(random.ExpFloat64() * 1e9))
			sample.Add(values[i])
		}
		first := mustRoute(t, Layout{Method: Range, Shards: equalShards(shards), Bounds: []string{"5"}})
		router := mustRoute(t, first.Resplit(&sample, splitRows))
		loads, sizes := make([]int, shards), make([]int, len(router.Owners))
		for _, v := range values {
			i, _ := router.ranges.find(v)
			sizes[i]++
			loads[router.Owners[i]]++
		}
		if slices.Max(sizes) > splitRows*5/4 || slices.Min(loads) < slices.Max(loads)*85/100 {
			t.Errorf("seed %d: the largest range has %d rows, with a limit of %d, and the shards have %v", seed, slices.Max(sizes), splitRows, loads)
		}
		// Nothing has changed, so the ranges must come to rest.
		router = mustRoute(t, router.Resplit(&sample, splitRows))
		if again := router.Resplit(&sample, splitRows); !again.Equal(&router.Layout) {
			t.Errorf("seed %d: the ranges keep moving", seed)
		}
	}
}
