package rules

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/config"
	"github.com/tailrace-cdc/tailrace/sinks"
)

// definition spells out what decides a rule's entries, whatever the order or the
// layout of the file. Changing its form makes every stored rule resync.
func (r *Rule) definition() string {
	s := &r.spec
	var d description
	d.add("rule", s.Table.Value, r.Condition(), s.Key.Value, s.Value.Value, string(r.Target.Shape))
	d.add("kind", fmt.Sprint(r.Target.TTL, r.Backfill, s.Columns != nil))
	if r.Target.Shape.HasContainers() {
		d.add("document", s.Into.Value, s.Routing.Value)
	}
	d.addGiven("member", s.Field.Value+s.Member.Value)
	d.addGiven("score", strings.TrimSpace(s.Score.Value))
	switch r.Shape() {
	case sinks.List:
		d.add("list", fmt.Sprint(*cmp.Or(s.Limit, new(0))))
		d.addOrder("", s.OrderBy)
	case sinks.Bloom:
		d.add("filter", fmt.Sprint(r.Target.Filter))
	default:
	}
	d.addList("primary_key", s.PrimaryKey)
	d.addList("exclude_tables", s.ExcludeTables)
	d.addMap("fields", s.Fields)
	d.addSelection("", s.Selection)
	slices.Sort(d)
	return strings.Join(d, "\n")
}

func digest(text string) string {
	return fmt.Sprintf("%.12x", sha256.Sum256([]byte(text)))
}

type description []string

func (d *description) add(field string, values ...string) {
	*d = append(*d, fmt.Sprintf("%s %q", field, values))
}

func (d *description) addGiven(field, value string) {
	if value != "" {
		d.add(field, value)
	}
}

func (d *description) addOrder(prefix string, terms config.Terms) {
	for i, term := range terms {
		d.add(prefix+"order_by", fmt.Sprint(i), term.Value)
	}
}

func (d *description) addList(field string, list []config.Text) {
	for _, item := range list {
		d.add(field, item.Value)
	}
}

func (d *description) addMap(field string, entries config.Map[config.Text]) {
	for _, entry := range entries {
		d.add(field, entry.Key.Value, strings.TrimSpace(entry.Value.Value))
	}
}

func (d *description) addSelection(prefix string, s config.Selection) {
	d.addList(prefix+"columns", s.Columns)
	d.addList(prefix+"exclude", s.Exclude)
	d.addMap(prefix+"rename", s.Rename)
	for _, entry := range s.Embed {
		e, path := entry.Value, fmt.Sprintf("%sembed %q ", prefix, entry.Key.Value)
		d.add(path, e.One.Value, e.Many.Value, strings.TrimSpace(e.Where.Value), fmt.Sprint(*cmp.Or(e.Limit, new(0)), e.Columns != nil))
		d.addOrder(path, e.OrderBy)
		d.addMap(path+"on", e.On)
		d.addSelection(path, e.Selection)
	}
}
