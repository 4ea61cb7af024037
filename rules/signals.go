package rules

import (
	"slices"

	"github.com/tailrace-cdc/tailrace/internal/row"
	"github.com/tailrace-cdc/tailrace/rules/shard"
	"github.com/tailrace-cdc/tailrace/sinks"
)

// Signal returns the operation by which an invalidate or a version rule says that what is
// behind an address has changed. A version is removed only from a shard that it has left: its
// absence would be a version that comes back.
func (r *Rule) Signal(address sinks.Address) sinks.Op {
	op := sinks.Op{Target: r.Target, Address: address}
	if r.is(sinks.Invalidate) || !r.mayPlace(address) {
		op.Action = sinks.Remove
	}
	return op
}

// signalChange signals the keys that a row had and has. Where the log leaves that in
// doubt, it errs towards more.
func (b *Binding) signalChange(c *row.Change, out *Output) {
	isUpdate := c.Before != nil && c.After != nil
	if isUpdate && !moved(b.used, c.Before, c.After) && !moved(b.Table.Key, c.Before, c.After) {
		return
	}
	stays := isUpdate && !moved(b.addressing, c.Before, c.After)
	switch {
	case c.Before == nil, stays && !moved(b.placing, c.Before, c.After):
	case c.Before.Has(b.addressing):
		b.signalIfWanted(c.Before, out)
	case !stays:
		out.Doubts = append(out.Doubts, Doubt{Binding: b})
	}
	switch {
	case c.After == nil:
	case c.After.Has(b.addressing):
		b.signalIfWanted(c.After, out)
	default:
		b.doubtRow(c.After, out)
	}
}

// signalIfWanted signals a row's keys, unless it is sure to fail the rule's condition.
func (b *Binding) signalIfWanted(r row.Row, out *Output) (placed bool) {
	if b.where != nil && r.Has(b.where.Columns) {
		if holds, err := out.machine.Holds(b.where, r); !holds && err == nil {
			return false
		}
	}
	return b.signal(r, out)
}

func (b *Binding) signal(r row.Row, out *Output) (placed bool) {
	out.addresses = out.addresses[:0]
	addresses, err := b.addresses(r, out)
	if err != nil {
		out.fail(b, r, err)
	}
	for _, address := range addresses {
		op := b.Rule.Signal(address)
		op.Record = row.Record{Layout: b.layout, Values: r} // to tell which row was refused
		out.Ops = append(out.Ops, op)
	}
	return len(addresses) > 0
}

// FirstOverlap returns one of the others that owns keys which a signalling rule could make, or nil.
func FirstOverlap(r *Rule, others Set, bindings map[*Rule][]*Binding) *Rule {
	if !r.Shape().IsSignal() || len(bindings[r]) == 0 {
		return nil
	}
	own := bindings[r][0].Patterns()[0]
	for _, other := range others {
		if !other.Shape().IsSignal() && slices.ContainsFunc(bindings[other], func(b *Binding) bool { return slices.ContainsFunc(b.Patterns(), own.Overlaps) }) {
			return other
		}
	}
	return nil
}

// mayPlace reports whether one of the rule's layouts could have a key where it is.
func (r *Rule) mayPlace(address sinks.Address) bool {
	return slices.ContainsFunc(r.Placements, func(p Placement) bool {
		if p.Router == nil {
			return true
		}
		if p.by != nil || p.Method == shard.Broadcast {
			return slices.ContainsFunc(p.Shards, func(s shard.Shard) bool { return s.Name == address.Shard })
		}
		part, err := p.Part(row.StringValue(row.Text, address.Key))
		return err == nil && p.shardOf(part) == address.Shard
	})
}
