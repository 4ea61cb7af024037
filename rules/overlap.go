package rules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/row"
	"github.com/tailrace-cdc/tailrace/rules/eval"
	"github.com/tailrace-cdc/tailrace/sinks"
)

// KeySpace keeps the rules that write to one store from sharing an entry. The zero
// KeySpace is empty.
type KeySpace struct {
	index eval.Index[tenant]
	// primaryKeys is by the target's table.
	primaryKeys map[string]keyed
}

type keyed struct {
	tenant
	key string
}

type tenant struct {
	rule  *Rule
	table row.TableName
}

// Reserve records keys that a rule still owns though no table of it makes them now.
func (s *KeySpace) Reserve(rule *Rule, pattern eval.Pattern) {
	if !rule.Shape().IsSignal() {
		s.index.Add(pattern, tenant{rule: rule})
	}
}

// Has reports whether a key is some rule's own, or that of its collection.
func (s *KeySpace) Has(key string) bool { return s.index.Matches(key) || s.index.MarkIn(key) != 0 }

// Admit records a binding's keys, unless another rule or table could make one of them.
func (s *KeySpace) Admit(b *Binding) error {
	if b.Rule.Shape().IsSignal() {
		return nil
	}
	for _, pattern := range b.Patterns() {
		if err := cmp.Or(s.admitKey(b, pattern), s.admit(b, pattern)); err != nil {
			return err
		}
	}
	return nil
}

// admitKey refuses a table whose rows would come with two different primary keys.
func (s *KeySpace) admitKey(b *Binding, pattern eval.Pattern) error {
	if b.Rule.Target.Shape != sinks.Row {
		return nil
	}
	var names []string
	for _, i := range b.layout.Key {
		names = append(names, strings.ToLower(b.layout.Fields[i].Name))
	}
	slices.Sort(names)
	own, table := keyed{tenant{b.Rule, b.Table.Name}, strings.Join(names, ", ")}, SchemaName(pattern)
	if other, taken := s.primaryKeys[table]; taken && other.tenant != own.tenant {
		if other.key == own.key {
			return nil
		}
		return b.Rule.keyAt().Errorf("%s and %s go to one table, with the primary keys (%s) and (%s); give them the same primary_key",
			other.table, own.table, other.key, own.key)
	}
	if s.primaryKeys == nil {
		s.primaryKeys = map[string]keyed{}
	}
	s.primaryKeys[table] = own
	return nil
}

func (s *KeySpace) admit(b *Binding, pattern eval.Pattern) error {
	rule := b.Rule
	for other := range s.index.Overlapping(pattern) {
		switch {
		case rule.sharesEntries() && (other.rule == rule || rule.is(sinks.Stream) && other.rule.is(sinks.Stream)):
			if s.index.Has(pattern) {
				return nil
			}
		case other.rule != rule && rule.Target.Shape == sinks.Row:
			return rule.keyAt().Errorf("rules %s and %s could write the same row of %s; give them different tables with into, or %s",
				other.rule.Name, rule.Name, pattern.Container(), b.mergeCure())
		case other.rule != rule:
			return rule.keyAt().Errorf("rules %s and %s could write the same key (%s); start their keys with different text",
				other.rule.Name, rule.Name, pattern)
		case other.table != row.TableName{} && other.table != b.Table.Name && !rule.spec.AssumeUnique:
			return rule.keyAt().Errorf("rows of %s and %s could share a key; %s, or say assume_unique: true",
				other.table, b.Table.Name, b.mergeCure())
		case rule.spec.AssumeUnique && other.table != row.TableName{} && s.index.Has(pattern):
			// Thousands of merged tables make one pattern, which has been checked.
			return nil
		}
	}
	s.index.Add(pattern, tenant{rule, b.Table.Name})
	return nil
}

// mergeCure says how to tell the rows of several tables apart.
func (b *Binding) mergeCure() string {
	if b.Rule.Target.Shape == sinks.Row {
		return "say primary_key: [_db, _table, " + strings.Join(b.names(b.Table.Key), ", ") + "]"
	}
	return "put {_db}:{_table} in it"
}
