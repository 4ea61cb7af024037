package shard

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/row"
)

func equalShards(n int) (shards []Shard) {
	for i := range n {
		shards = append(shards, Shard{Name: fmt.Sprint(i), Weight: 1})
	}
	return shards
}

func mustRoute(t *testing.T, layout Layout) *Router {
	t.Helper()
	r, err := NewRouter(layout)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func expectPart(t *testing.T, r *Router, v row.Value, want int) {
	t.Helper()
	if got, err := r.Part(v); got != want || err != nil {
		t.Errorf("%s of %s among %d is %d (%v), want %d", r.Method, v.AppendJSON(nil), r.Parts(), got, err, want)
	}
}

func text(s string) row.Value { return row.StringValue(row.Text, s) }

func TestAgreesWithOtherPrograms(t *testing.T) {
	type vector struct {
		Type, Value  string
		Count, Index int
	}
	var vectors struct {
		Java, CRC32 []vector
		Ketama      []struct {
			Servers []Shard
			Index   map[string]int
		}
	}
	data, err := os.ReadFile("testdata/vectors.json")
	if err == nil {
		err = json.Unmarshal(data, &vectors)
	}
	if err != nil || len(vectors.Java)*len(vectors.CRC32)*len(vectors.Ketama) == 0 {
		t.Fatalf("no vectors: %v", err)
	}
	for _, v := range vectors.Java {
		value := text(v.Value)
		if v.Type != "string" {
			value = row.ParseCell(v.Value, row.Int)
		}
		expectPart(t, mustRoute(t, Layout{Method: Java, Shards: equalShards(v.Count), JavaType: v.Type}), value, v.Index)
	}
	for _, v := range vectors.CRC32 {
		r := mustRoute(t, Layout{Method: CRC32, Shards: equalShards(2), Tables: v.Count})
		if expectPart(t, r, text(v.Value), v.Index); row.ParseCell(v.Value, row.Int).Kind() == row.Int {
			expectPart(t, r, row.ParseCell(v.Value, row.Int), v.Index)
		}
	}
	for _, v := range vectors.Ketama {
		r := mustRoute(t, Layout{Method: Ketama, Shards: v.Servers})
		for key, index := range v.Index {
			expectPart(t, r, text(key), index)
		}
	}
}

func TestModIsExactAndNeverNegative(t *testing.T) {
	r := mustRoute(t, Layout{Method: Mod, Shards: equalShards(7)})
	for v, want := range map[row.Value]int{
		row.IntValue(-1): 6, row.IntValue(math.MinInt64): 6, row.UintValue(math.MaxUint64): 1, row.IntValue(1<<53 + 1): 5, {}: 0,
		row.StringValue(row.Decimal, "-100000000000000000000001"): 1, text("0015"): 1,
	} {
		expectPart(t, r, v, want)
	}
	for _, v := range []row.Value{text("abc"), text("1e999999999"), row.StringValue(row.Decimal, "1.50")} {
		if _, err := r.Part(v); err == nil {
			t.Errorf("%s has a part", v.Raw())
		}
	}
}

func TestRanges(t *testing.T) {
	moment := func(s string) row.Value { return row.StringValue(row.DateTime, s) }
	for _, c := range []struct {
		bounds []string
		parts  map[row.Value]int
	}{
		{[]string{"9", "10"}, map[row.Value]int{row.IntValue(8): 0, row.IntValue(9): 1, row.UintValue(math.MaxUint64): 2, row.StringValue(row.Decimal, "9.99"): 1}},
		{[]string{"0.5", "9007199254740993"}, map[row.Value]int{row.IntValue(1 << 53): 1, row.IntValue(1<<53 + 1): 2, row.FloatValue(row.Float64, 0.25): 0}},
		{[]string{"H", "h", "p"}, map[row.Value]int{text("G"): 0, text("Z"): 1, text("h"): 2, text("z"): 0}},
		{[]string{"2027-01-01", "2027-06-01T12:00:00.5"}, map[row.Value]int{
			moment("0000-00-00 00:00:00"): 0, moment("2027-01-01 00:00:00.000"): 1, row.StringValue(row.Date, "2027-01-01"): 1,
			moment("2027-06-01 12:00:00.499"): 1, moment("2027-06-01 12:00:00.500"): 2,
		}},
	} {
		r := mustRoute(t, Layout{Method: Range, Shards: equalShards(3), Bounds: c.bounds})
		for v, want := range c.parts {
			expectPart(t, r, v, want)
		}
	}
	if _, err := NewRouter(Layout{Method: Range, Tables: 3, Bounds: []string{"2", "1"}}); err == nil {
		t.Error("bounds that descend are taken")
	}
	if mustRoute(t, Layout{Method: Range, Tables: 3, Bounds: []string{"9", "10"}}).CheckKind(row.Text) == nil {
		t.Error("bounds that descend as text are taken for text")
	}
}

func slotCounts(r *Router) []int {
	counts := make([]int, r.Parts())
	for _, part := range r.Slots {
		counts[part]++
	}
	return counts
}

func TestAnAddedShardTakesOnlyItsShare(t *testing.T) {
	for n := 1; n < 40; n++ {
		before, after := mustRoute(t, Layout{Method: Slots, Shards: equalShards(n)}), mustRoute(t, Layout{Method: Slots, Shards: equalShards(n + 1)})
		for slot, part := range after.Slots {
			if part != n && part != before.Slots[slot] {
				t.Fatalf("from %d shards to %d, slot %d moves between old ones", n, n+1, slot)
			}
		}
		if counts := slotCounts(after); slices.Max(counts)-slices.Min(counts) > 1 {
			t.Errorf("the shards hold %v", counts)
		}
	}
}

// Stored rows are where these slots put them, so they must never change.
func TestSlotsFollowWeightsAndStayPut(t *testing.T) {
	r := mustRoute(t, Layout{Method: Slots, Shards: []Shard{{Weight: 1}, {Weight: 2}, {Weight: 1}}})
	want := slices.Concat(slices.Repeat([]int{0}, 256), slices.Repeat([]int{2}, 85), slices.Repeat([]int{1}, 512), slices.Repeat([]int{2}, 171))
	if !slices.Equal(r.Slots, want) {
		t.Errorf("the slots are %v", r.Slots)
	}
	expectPart(t, r, row.IntValue(7), 1) // its CRC-32 is 642, mod 1024
}
