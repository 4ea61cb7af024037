package shard

import (
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/row"
)

const (
	maxSamples = 1 << 15
	maxRanges  = 1024
)

// Sample is every so many of a rule's shard values, however many it has. The zero Sample is empty.
type Sample struct {
	values []row.Value
	// skipped is how many values pass between two that are kept, and due how many more will.
	skipped, due int
}

// Add counts a value.
func (s *Sample) Add(v row.Value) {
	if s.due--; s.due >= 0 || v.IsNull() {
		return
	}
	s.values, s.due = append(s.values, row.Row{v}.Clone()[0]), s.skipped
	if len(s.values) == maxSamples {
		for i := range maxSamples / 2 {
			s.values[i] = s.values[2*i]
		}
		s.values, s.skipped = s.values[:maxSamples/2], 2*s.skipped+1
	}
}

// span is a range, and the sampled values in it, in order.
type span struct {
	bound  string
	owner  int
	values []row.Value
}

// Resplit returns the layout with no range of more than splitRows, if its values differ, with
// small neighbours merged, and with the ranges spread over the parts.
func (r *Router) Resplit(sample *Sample, splitRows int) Layout {
	most := max(1, splitRows/(sample.skipped+1))
	spans := make([]span, len(r.Owners))
	for i, bound := range append([]string{""}, r.Bounds...) {
		spans[i] = span{bound: bound, owner: r.Owners[i]}
	}
	slices.SortFunc(sample.values, compareValues)
	for _, v := range sample.values {
		if i, err := r.ranges.find(v); err == nil {
			spans[i].values = append(spans[i].values, v)
		}
	}
	spans = merge(split(spans, most), most, r.Parts())
	spread(spans, r.Parts())
	l := r.Layout
	l.Bounds, l.Owners = nil, nil
	for i, s := range spans {
		if l.Owners = append(l.Owners, s.owner); i > 0 {
			l.Bounds = append(l.Bounds, s.bound)
		}
	}
	return l
}

func compareValues(a, b row.Value) int {
	if !isNumber(a.Kind()) {
		return strings.Compare(a.Raw(), b.Raw())
	}
	x, _ := asNumber(a)
	y, _ := asNumber(b)
	return x.Cmp(y)
}

func split(spans []span, most int) []span {
	for i := 0; i < len(spans) && len(spans) < maxRanges; {
		values := spans[i].values
		cut := 0
		if len(values) > most {
			// Equal values stay together: the cut is before the median's or, if they come first, after them.
			median := values[len(values)/2]
			if cut, _ = slices.BinarySearchFunc(values, median, compareValues); cut == 0 {
				cut = max(0, slices.IndexFunc(values, func(v row.Value) bool { return compareValues(v, median) > 0 }))
			}
		}
		if cut == 0 {
			i++
			continue
		}
		spans[i].values = values[:cut:cut]
		spans = slices.Insert(spans, i+1, span{string(appendText(nil, values[cut])), spans[i].owner, values[cut:]})
	}
	return spans
}

// merge joins only neighbours that are far from being split again, and leaves a range for each part.
func merge(spans []span, most, parts int) []span {
	for i := 0; i+1 < len(spans) && len(spans) > parts; {
		left, right := &spans[i], spans[i+1]
		if len(left.values)+len(right.values) >= (most+1)/2 {
			i++
			continue
		}
		if len(right.values) > len(left.values) {
			left.owner = right.owner
		}
		left.values = slices.Concat(left.values, right.values)
		spans = slices.Delete(spans, i+1, i+2)
	}
	return spans
}

// spread moves ranges from the fullest part to the emptiest, while they are over a tenth apart and
// a move gains enough for the rows that it costs.
func spread(spans []span, parts int) {
	loads := make([]int, parts)
	for _, s := range spans {
		loads[s.owner] += len(s.values)
	}
	for {
		from, to := slices.Index(loads, slices.Max(loads)), slices.Index(loads, slices.Min(loads))
		gap, best := loads[from]-loads[to], -1
		left := gap
		for i, s := range spans {
			size := len(s.values)
			if after := max(gap-2*size, 2*size-gap); s.owner == from && after < left && gap-after >= size/2 {
				best, left = i, after
			}
		}
		if best < 0 || gap <= loads[from]/10 {
			return
		}
		moved := len(spans[best].values)
		spans[best].owner, loads[from], loads[to] = to, loads[from]-moved, loads[to]+moved
	}
}
