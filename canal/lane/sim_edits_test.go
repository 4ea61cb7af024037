package lane

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/config"
	"github.com/tailrace-cdc/tailrace/rules"
	"github.com/tailrace-cdc/tailrace/rules/shard"
	"github.com/tailrace-cdc/tailrace/sinks"
)

var simShards = []shard.Shard{{Name: "s0", Weight: 1}, {Name: "s1", Weight: 1}, {Name: "s2", Weight: 1}, {Name: "s3", Weight: 1}}

// entryKey is what the store, which stands for all shards, files an entry under.
func entryKey(a sinks.Address) string { return strings.TrimSuffix(a.Key+"@"+a.Shard, "@") }

// spreadRule shards the rows by a column that changes.
func (h *history) spreadRule() *rules.Rule {
	rule, err := rules.Compile(
		config.Rule{Name: text("spread"), Table: text("db.t"), Key: text("spread:{id}"), Shard: &config.Sharding{By: text("n"), Method: text("mod")}},
		rules.Sink{Shapes: []sinks.Shape{sinks.String}, Shards: simShards})
	version := rules.Version{Name: "spread", Placements: make([]rules.Placement, len(h.layouts))}
	for i := 0; i < len(h.layouts) && err == nil; i++ {
		version.Placements[i], err = rule.Place(fmt.Sprint(h.layouts[i]), shard.Layout{Method: shard.Mod, Shards: simShards[:h.layouts[i]]})
	}
	if err != nil {
		h.t.Fatal(err)
	}
	return rule.As(version)
}

// edit changes the rules, and starts the lane again as a reload or a crash would.
func (h *history) edit() {
	email := slices.IndexFunc(h.rules, func(r simRule) bool { return r.spec.Name.Value == "email" })
	switch choice := h.pick(4); {
	case choice == 0 && email >= 0:
		divisor := int64(2 + h.pick(3))
		h.rules[email].spec.Where = text(fmt.Sprintf("n %% %d != 0", divisor))
		h.rules[email].key = func(_ int64, email string, n int64) string {
			return map[bool]string{true: "email:" + email}[n%divisor != 0]
		}
	case h.layouts == nil:
		return
	case choice == 1:
		// Readers switch only to a layout that has its rows.
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		if h.lane.Wait(ctx, Goal{}) == nil {
			slices.Reverse(h.layouts)
		}
	default:
		h.layouts = h.layouts[:1+h.pick(len(h.layouts))]
		if added := 1 + h.pick(len(simShards)); !slices.Contains(h.layouts, added) {
			h.layouts = append(h.layouts, added)
		}
	}
	h.trace("the layouts are %v", h.layouts)
	h.locked(func() { h.process.killed = h.chance(0.5) })
	h.stop()
	h.start()
}
