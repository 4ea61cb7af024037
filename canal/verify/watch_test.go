package verify

import (
	"slices"
	"testing"

	"github.com/tailrace-cdc/tailrace/canal/refresh"
	"github.com/tailrace-cdc/tailrace/canal/source"
	"github.com/tailrace-cdc/tailrace/rules"
	"github.com/tailrace-cdc/tailrace/sinks"
)

func TestASecondLookCountsOnlyIfTheLogKeptQuiet(t *testing.T) {
	rule := &rules.Rule{Target: &sinks.Target{}}
	a, b := sinks.Address{Key: "a"}, sinks.Address{Key: "b"}
	writes := func(out rules.Output) func(*follower) { return func(f *follower) { f.watch.note(&out) } }
	stale := func(s source.Stale) func(*follower) {
		return func(f *follower) { f.note(&source.Batch{Stale: []source.Stale{s}}) }
	}
	for name, test := range map[string]struct {
		before, during func(*follower)
		left           []sinks.Address
		certain        bool
	}{
		"quiet":               {left: []sinks.Address{a, b}, certain: true},
		"an entry is written": {during: writes(rules.Output{Ops: []sinks.Op{{Target: rule.Target, Address: a}}}), left: []sinks.Address{b}, certain: true},
		"an entry is doubted": {during: writes(rules.Output{Doubts: []rules.Doubt{{Address: &b}}}), left: []sinks.Address{a}, certain: true},
		"any is doubted":      {during: writes(rules.Output{Doubts: []rules.Doubt{{}}}), left: []sinks.Address{a, b}},
		"a resync":            {during: stale(source.Stale{Removed: true}), left: []sinks.Address{a, b}},
		"rows went earlier":   {before: stale(source.Stale{Removed: true}), left: []sinks.Address{a, b}, certain: true},
		"rows came uncounted": {before: stale(source.Stale{Changed: true}), left: []sinks.Address{a, b}},
	} {
		t.Run(name, func(t *testing.T) {
			f := &follower{job: Job{Rule: rule}, moved: make(chan struct{}), roll: newRoll(refresh.NewCensus())}
			for _, step := range []func(*follower){test.before, (*follower).startWatch, test.during} {
				if step != nil {
					step(f)
				}
			}
			left, certain := f.endWatch([]Difference{{Kind: Extra, Address: a}, {Kind: Different, Address: b}})
			if certain != test.certain || !slices.EqualFunc(left, test.left, func(d Difference, want sinks.Address) bool { return d.Address == want }) {
				t.Errorf("got %v, certain: %t", left, certain)
			}
		})
	}
}
