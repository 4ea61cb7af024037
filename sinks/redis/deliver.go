package redis

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/redisconn"

	goredis "github.com/redis/go-redis/v9"

	"github.com/tailrace-cdc/tailrace/sinks"
)

// maxRedirects allows for a slot that moves, is found half moved, and finishes moving.
const maxRedirects = 8

// parcel is operations on one slot of a Cluster, which a reader sees all at once.
type parcel struct {
	ops []*sinks.Op
	// to is the master's address. asking is set if the slot is only on its way there.
	to     string
	asking bool
	// commands are sent as so many of the pipeline's.
	commands []command
	sent     int
}

func keyOf(op *sinks.Op) string {
	key, _, _ := op.Member()
	return key
}

// split makes a parcel for each slot, keeping the order within it.
func (c *cluster) split(ops []*sinks.Op) []parcel {
	order := make([]uint64, len(ops))
	for i, op := range ops {
		order[i] = uint64(slotOf(keyOf(op)))<<32 | uint64(i)
	}
	slices.Sort(order)
	parcels, sorted := make([]parcel, 0, len(ops)), make([]*sinks.Op, len(ops))
	for i, start := 0, 0; i < len(order); i++ {
		slot := order[i] >> 32
		if sorted[i] = ops[uint32(order[i])]; i+1 == len(order) || order[i+1]>>32 != slot {
			parcels, start = append(parcels, parcel{ops: sorted[start : i+1], to: c.layout.owners[slot]}), i+1
		}
	}
	return parcels
}

// byKey takes a parcel apart, for a slot whose keys are on two masters.
func (c *cluster) byKey(whole *parcel) (parcels []parcel) {
	places := map[string]int{}
	for _, op := range whole.ops {
		key := keyOf(op)
		if _, seen := places[key]; !seen {
			places[key], parcels = len(parcels), append(parcels, parcel{to: c.layout.owners[slotOf(key)]})
		}
		parcels[places[key]].ops = append(parcels[places[key]].ops, op)
	}
	return parcels
}

// deliver sends parcels until each has found its master, and returns those that it wrote to.
func (c *cluster) deliver(ctx context.Context, parcels []parcel, clashes *[]string) (written map[string]bool, err error) {
	written = map[string]bool{}
	for round := 0; len(parcels) > 0; round++ {
		if round == maxRedirects {
			return nil, errors.New("the masters disagree about a slot; see redis-cli --cluster check")
		}
		c.builder.reset()
		byMaster := map[string][]*parcel{}
		for i := range parcels {
			p := &parcels[i]
			p.commands, byMaster[p.to] = c.builder.build(p.ops), append(byMaster[p.to], p)
		}
		addrs := slices.Collect(maps.Keys(byMaster))
		answers := make([][]goredis.Cmder, len(addrs))
		if err := c.onEach(ctx, addrs, func(i int, n *node) error {
			answers[i] = n.send(ctx, byMaster[addrs[i]])
			return nil
		}); err != nil {
			return nil, err
		}
		parcels = nil
		for i, addr := range addrs {
			written[addr] = true
			for _, p := range byMaster[addr] {
				if parcels, err = c.settle(p, answers[i][:p.sent], parcels, clashes); err != nil {
					return nil, err
				}
				answers[i] = answers[i][p.sent:]
			}
		}
	}
	return written, nil
}

func (n *node) send(ctx context.Context, parcels []*parcel) []goredis.Cmder {
	pipe := n.Pipeline()
	for _, p := range parcels {
		before := pipe.Len()
		if p.asking {
			pipe.Do(ctx, "asking")
		}
		if len(p.commands) > 1 {
			pipe.Do(ctx, "multi")
		}
		for _, c := range p.commands {
			pipe.Do(ctx, c...)
		}
		if len(p.commands) > 1 {
			pipe.Do(ctx, "exec")
		}
		p.sent = pipe.Len() - before
	}
	answers, _ := pipe.Exec(ctx) // each has its error
	return answers
}

// settle reads the answers to a parcel, and appends to again whatever must go elsewhere.
func (c *cluster) settle(p *parcel, answers []goredis.Cmder, again []parcel, clashes *[]string) ([]parcel, error) {
	err := redisconn.FirstError(answers)
	switch {
	case err == nil && len(p.commands) > 1:
		replies, _ := answers[len(answers)-1].(*goredis.Cmd).Slice()
		return again, sift(p.commands, replies, clashes)
	case err == nil:
		return again, nil
	case goredis.IsTryAgainError(err):
		return append(again, c.byKey(p)...), nil
	}
	if addr, moved := goredis.IsMovedError(err); moved {
		c.readAt = time.Time{}
		return append(again, parcel{ops: p.ops, to: seenFrom(p.to, addr)}), nil
	}
	if addr, asks := goredis.IsAskError(err); asks {
		return append(again, parcel{ops: p.ops, to: seenFrom(p.to, addr), asking: true}), nil
	}
	return again, sift(p.commands, []any{err}, clashes)
}
