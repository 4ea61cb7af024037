package shard

import (
	"slices"

	"github.com/tailrace-cdc/tailrace/internal/row"
)

// On returns a stored layout with the names and addresses that its shards have now. A shard
// is known by its address or, if that has left the file, by its name. missing is one that is neither.
func (l Layout) On(shards []Shard) (_ Layout, missing *Shard) {
	was := l.Shards
	l.Shards = slices.Clone(was)
	for i, old := range was {
		at := slices.IndexFunc(shards, old.IsAt)
		if at < 0 {
			at = slices.IndexFunc(shards, func(s Shard) bool { return s.Name == old.Name && !slices.ContainsFunc(was, s.IsAt) })
		}
		if at < 0 {
			return l, &old
		}
		// A ring was made of the old addresses.
		if l.Shards[i].Name, l.Shards[i].Database = shards[at].Name, shards[at].Database; l.Method != Ketama {
			l.Shards[i].Address = shards[at].Address
		}
	}
	return l, nil
}

// IsAt reports whether two shards are the same database.
func (s Shard) IsAt(other Shard) bool {
	return s.Address == other.Address && s.Database == other.Database
}

func (l *Layout) index(s Shard) int {
	return slices.IndexFunc(l.Shards, func(other Shard) bool { return other.Name == s.Name })
}

// After returns the layout as it is if it follows another: its slots, and with keepRanges its
// ranges, stay where they are as far as they can.
func (l Layout) After(earlier Layout, keepRanges bool) Layout {
	bySlots := l.Method == Slots && (earlier.Method == Slots || earlier.Parts() == 1)
	if l.Tables+earlier.Tables > 0 || !bySlots && !keepRanges {
		if keepRanges && l.Tables == earlier.Tables {
			l.Bounds, l.Owners = earlier.Bounds, earlier.Owners
		}
		return l
	}
	// The order in the file means nothing then.
	l.Shards = slices.Clone(l.Shards)
	slices.SortStableFunc(l.Shards, func(a, b Shard) int { return int(uint16(earlier.index(a))) - int(uint16(earlier.index(b))) })
	carry := func(parts []int) (carried []int) {
		for _, part := range parts {
			carried = append(carried, l.index(earlier.Shards[part]))
		}
		return carried
	}
	if bySlots {
		if earlier.Method != Slots {
			earlier.Slots = make([]int, slotCount)
		}
		l.Slots = carry(earlier.Slots)
		rebalance(l.Slots, l.Shards)
		return l
	}
	l.Bounds, l.Owners = earlier.Bounds, carry(earlier.Owners)
	for i, owner := range l.Owners {
		if owner < 0 {
			l.Owners[i] = i % l.Parts()
		}
	}
	return l
}

// Equal reports whether two layouts put each value in the same place.
func (l *Layout) Equal(other *Layout) bool {
	sameShards := slices.EqualFunc(l.Shards, other.Shards, func(a, b Shard) bool {
		return a.Name == b.Name && (l.Method != Ketama || a.Address == b.Address && a.Weight == b.Weight)
	})
	return sameShards && l.Tables == other.Tables && (l.Parts() == 1 || l.Method == other.Method && l.JavaType == other.JavaType &&
		slices.Equal(l.Bounds, other.Bounds) && slices.Equal(l.Owners, other.Owners) && slices.Equal(l.Slots, other.Slots))
}

// MovedShare estimates the part of the rows that are elsewhere under another layout of the same
// value. known is false if that depends on what the values are.
func (r *Router) MovedShare(to *Router) (share float64, known bool) {
	if r.Method == Range || to.Method == Range || r.Method == Broadcast || to.Method == Broadcast {
		return 1, false
	}
	const samples = 20_000
	for n := range int64(samples) {
		from, _ := r.Part(row.IntValue(n)) // every method takes integers
		part, _ := to.Part(row.IntValue(n))
		if r.ShardOf(from).Name != to.ShardOf(part).Name || r.Tables+to.Tables > 0 && (from != part || r.Tables*to.Tables == 0) {
			share++
		}
	}
	return share / samples, true
}
