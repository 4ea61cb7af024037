package rules

import (
	"slices"
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/row"
	"github.com/tailrace-cdc/tailrace/rules/eval"
	"github.com/tailrace-cdc/tailrace/sinks"
)

// defaultInto returns the template of a table's container, for a rule that has none.
func (r *Rule) defaultInto(table row.TableName, p *Placement) string {
	name := strings.NewReplacer("{", "{{", "}", "}}").Replace(table.Table)
	if r.Target.Shape == sinks.Document {
		name = strings.ToLower(name)
	}
	if p.Router != nil && p.Tables > 0 {
		name += "_{_part}"
	}
	return name
}

// bindContainers widens the placement's keys, so far an id, to whole addresses.
func (p *placed) bindContainers(b *Binding, id *eval.Key) (err error) {
	r, into := b.Rule, b.Rule.into
	if into == nil {
		into, _ = eval.ParseTemplate(r.defaultInto(b.Table.Name, &p.Placement)) // its braces are escaped
	}
	if r.Target.Generation != "" {
		into = into.After(r.Target.Generation + sinks.GenerationEnd)
	}
	var routing *eval.Program
	if r.routing != nil {
		if routing, err = r.routing.Bind(b.Table); err != nil {
			return locatedOn(b.Table, r.spec.Routing, "routing", err)
		}
	}
	p.keys = nil
	for part := 0; part == 0 || part < p.parts() && into.Mentions("_part"); part++ {
		container, err := into.ForPart(part).BindKey(b.Table)
		if err != nil {
			return locatedOn(b.Table, r.spec.Into, "into", err)
		}
		key := eval.DocumentKey(container, routing, id)
		if r.is(sinks.Object) {
			key = eval.ObjectKey(container, id)
		}
		p.containers, p.keys = append(p.containers, container), append(p.keys, key)
	}
	return nil
}

// placeInTime has a document's DATETIME values go out as instants, since its store
// would take them for UTC.
func (r *Rule) placeInTime(layout *row.Layout) error {
	i := slices.IndexFunc(layout.Fields, func(f row.Field) bool { return f.Kind == row.DateTime })
	switch zone := layout.Table.Zone; {
	case !r.Shape().HasInstants() || zone == time.UTC:
	case zone == nil && i >= 0:
		return r.spec.Table.Errorf("%s.%s is a DATETIME, and the server does not name its zone; set source.time_zone, as in Europe/Paris",
			layout.Table.Name, layout.Fields[i].Name)
	default:
		layout.Zone = zone
	}
	return nil
}

// Schemas returns those of the containers that the wanted bindings write to. Each has the
// feeds of all the bindings.
func Schemas(all []*Binding, wanted func(*Binding) bool) (schemas []*sinks.Schema) {
	byPlace := map[place]*sinks.Schema{}
	for _, b := range all {
		if !wanted(b) {
			continue
		}
		for at, pattern := range b.places {
			if byPlace[at] == nil {
				byPlace[at] = newSchema(at.shard, pattern)
				schemas = append(schemas, byPlace[at])
			}
		}
	}
	for _, b := range all {
		feed := sinks.Feed{Target: b.Rule.Target, Layout: b.layout}
		for at := range b.places {
			if s := byPlace[at]; s != nil && (s.Feeds == nil || s.Feeds[len(s.Feeds)-1] != feed) {
				s.Feeds, s.OnlyCopy = append(s.Feeds, feed), s.OnlyCopy || b.Rule.OnlyCopy()
				s.Adopts, s.WriteBehind = s.Adopts || b.Rule.Existing != "", b.Rule.WriteBehind
			}
		}
	}
	return schemas
}

// place is a shard, and the name of a schema there.
type place struct{ shard, name string }

// places yields each that the binding writes to, with its keys.
func (b *Binding) places(yield func(place, eval.Pattern) bool) {
	for _, p := range b.placed {
		for part := 0; p.containers != nil && part < p.parts(); part++ {
			if pattern := p.keyOf(part).Pattern; !yield(place{p.shardOf(part), SchemaName(pattern)}, pattern) {
				return
			}
		}
	}
}

// SchemaName returns the Name of the schema that has a pattern's keys.
func SchemaName(pattern eval.Pattern) string {
	if name, _, whole := strings.Cut(pattern.Prefix(), "\x00"); whole {
		return name
	}
	return "\x00" + pattern.Container().String()
}

func newSchema(shard string, pattern eval.Pattern) *sinks.Schema {
	keys := &eval.Index[bool]{}
	keys.Add(pattern, true)
	s := &sinks.Schema{Name: SchemaName(pattern), Shard: shard, Keys: keys}
	if !strings.HasPrefix(s.Name, "\x00") {
		s.Container = s.Name
	}
	return s
}
