package lane

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/rules"
)

// followFamilies gives the checkpoint's rules the names that their families have now. A rule's
// own name goes to each new family, and the older one is then called name~NUMBER.
func (c *checkpoint) followFamilies(set rules.Set) {
	type family struct{ base, id string }
	names, taken := map[family]string{}, map[string]bool{}
	for _, r := range set {
		if r.Base == "" {
			return // nobody has looked at their families
		}
		names[family{r.Base, r.Family}], taken[r.Name] = r.Name, true
	}
	renamed, states := map[string]string{}, map[string]ruleState{}
	for name, state := range c.Rules {
		base, _, _ := strings.Cut(name, "~")
		if renamed[name] = cmp.Or(names[family{base, state.Family}], name); taken[name] && names[family{base, state.Family}] == "" {
			renamed[name] = name + "~retired"
		}
		states[renamed[name]] = state
	}
	c.Rules = states
	for i, d := range c.Debts {
		c.Debts[i].Rule = cmp.Or(renamed[d.Rule], d.Rule)
	}
	for i, w := range c.Repeats {
		c.Repeats[i].Rule = cmp.Or(renamed[w.Rule], w.Rule)
	}
	for i, reject := range c.Rejects {
		c.Rejects[i].Rule = cmp.Or(renamed[reject.Rule], reject.Rule)
	}
}

// Filled reports whether a family of a rule has got through its first backfill.
func (l *Lane) Filled(rule, family string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if state, ok := l.checkpoint.Rules[rule]; ok && state.Family == family {
		return state.Filled
	}
	for name, state := range l.checkpoint.Rules {
		if state.Family == family && strings.HasPrefix(name, rule+"~") {
			return state.Filled
		}
	}
	return false
}

// markFilled notes the rules that will owe no copy once the pending batch is done.
func (a *attempt) markFilled() {
	copying := map[*liveRule]bool{}
	for _, d := range a.debts {
		copying[d.rule] = copying[d.rule] || d.Kind == copyTable
	}
	for _, r := range a.rules {
		r.state.Filled = r.state.Filled || !copying[r]
	}
}

// followPlacements takes on what a rule owes for the shard layouts that it has gained and lost.
func (a *attempt) followPlacements(r *liveRule, before []string) {
	now := r.PlacementIDs()
	if slices.ContainsFunc(before, func(id string) bool { return !slices.Contains(now, id) }) {
		a.resync(r, need{sweep: true, cause: asked, reason: "a layout of its shards was retired"})
	}
	for _, id := range now {
		n := need{copy: true, cause: asked, everyRow: r.Backfill, reason: "its shards were rearranged"}
		if slices.Contains(before, now[0]) {
			n.move = rules.Move{To: id, From: now[0]}
		}
		if !slices.Contains(before, id) {
			a.resync(r, n)
		}
	}
}

// binding returns the one that a debt's reads are rendered with, or nil.
func (d *debt) binding() *rules.Binding {
	b := d.rule.binding(d.Table)
	if b == nil || d.Move == (rules.Move{}) {
		return b
	}
	return b.Moving(d.Move)
}

// shardID is what a checkpoint remembers of a shard.
type shardID struct {
	Name  string `json:"name,omitempty"`
	Place string `json:"place"`
}

func (l *Lane) shardIDs() (ids []shardID) {
	for _, s := range l.Shards {
		ids = append(ids, shardID{s.Name, s.Address + "/" + s.Database})
	}
	return ids
}

// isNewShard reports whether the shard with a number has been added since the checkpoint.
func (a *attempt) isNewShard(number int) bool {
	shard := a.shardIDs()[number]
	return a.from.Shards != nil && !slices.ContainsFunc(a.from.Shards, func(old shardID) bool { return old.Name == shard.Name || old.Place == shard.Place })
}
