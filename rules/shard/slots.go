package shard

import (
	"cmp"
	"slices"
)

const slotCount = 1024

// firstSlots gives out the slots as if the shards had been added one by one. So a shard
// that is added at the end takes its share from the others, and no other slot moves.
func firstSlots(l *Layout) []int {
	slots := make([]int, slotCount)
	if l.Tables > 0 {
		for slot := range slots {
			slots[slot] = slot % l.Tables
		}
		return slots
	}
	for n := range l.Shards {
		rebalance(slots, l.Shards[:n+1])
	}
	return slots
}

// rebalance moves as few slots as it takes to give each shard its share. One that has no
// shard is -1.
func rebalance(slots []int, shards []Shard) {
	held := make([]int, len(shards))
	for _, shard := range slots {
		if shard >= 0 {
			held[shard]++
		}
	}
	room := shares(shards, held)
	for slot, shard := range slots {
		if shard >= 0 && room[shard] > 0 {
			room[shard]--
		} else {
			slots[slot] = -1
		}
	}
	for slot, shard := range slots {
		if shard < 0 {
			slots[slot] = slices.IndexFunc(room, func(n int) bool { return n > 0 })
			room[slots[slot]]--
		}
	}
}

// shares returns each shard's number of slots. Those left over by rounding down go to the
// largest remainders and, among equals, to the shards that hold the most.
func shares(shards []Shard, held []int) []int {
	total, left := 0, slotCount
	for _, s := range shards {
		total += s.Weight
	}
	counts, order := make([]int, len(shards)), make([]int, len(shards))
	for i, s := range shards {
		counts[i], order[i] = slotCount*s.Weight/total, i
		left -= counts[i]
	}
	remainder := func(i int) int { return slotCount * shards[i].Weight % total }
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Or(remainder(b)-remainder(a), held[b]-held[a]) })
	for _, i := range order[:left] {
		counts[i]++
	}
	return counts
}
