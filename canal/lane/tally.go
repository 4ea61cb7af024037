package lane

import (
	"sync/atomic"

	"github.com/tailrace-cdc/tailrace/sinks"
)

// flow is one rule's writes to one shard.
type flow struct {
	target *sinks.Target
	shard  string
}

// tally counts a flow's operations for as long as the lane lasts. Only the running attempt has its rate.
type tally struct {
	total atomic.Int64
	rate  rate
}

// newTallies makes them all, so that the map is never written to again.
func newTallies(options Options) map[flow]*tally {
	tallies := map[flow]*tally{}
	for _, rule := range options.Rules {
		tallies[flow{target: rule.Target}] = &tally{}
		for _, shard := range options.Shards {
			tallies[flow{rule.Target, shard.Name}] = &tally{}
		}
	}
	return tallies
}

// tallyOps counts operations that the sink has taken, a run of the same flow at a time.
func (a *attempt) tallyOps(ops []sinks.Op) {
	for i := 0; i < len(ops); {
		current, n := flow{ops[i].Target, ops[i].Shard}, 0
		for ; i < len(ops) && ops[i].Target == current.target && ops[i].Shard == current.shard; i++ {
			if ops[i].Action <= sinks.Append {
				n++
			}
		}
		if t := a.tallies[current]; t != nil {
			t.total.Add(int64(n))
			t.rate.count += n
		}
	}
}

// describeFlows adds the writes to a status that has the lane's rules in order. p is nil between attempts.
func (l *Lane) describeFlows(s *Status, p *progress) {
	add := func(f flow, to ...*Flow) {
		for _, w := range to {
			if w.Writes += l.tallies[f].total.Load(); p != nil {
				w.WritesPerSecond += p.latest(&l.tallies[f].rate)
			}
		}
	}
	for _, shard := range l.Shards {
		if shard.Name != "" {
			s.Shards = append(s.Shards, ShardStatus{Name: shard.Name})
		}
	}
	for i, rule := range l.Rules {
		status := &s.Rules[i]
		status.Table, status.Shape = rule.Tables.String(), rule.Shape()
		add(flow{target: rule.Target}, &status.Flow)
		for j := range s.Shards {
			add(flow{rule.Target, s.Shards[j].Name}, &status.Flow, &s.Shards[j].Flow)
		}
	}
}
