package rules

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"strings"

	"github.com/tailrace-cdc/tailrace/config"
	"github.com/tailrace-cdc/tailrace/internal/bloom"
	"github.com/tailrace-cdc/tailrace/internal/row"
	"github.com/tailrace-cdc/tailrace/rules/eval"
	"github.com/tailrace-cdc/tailrace/sinks"
)

// memberAt returns the field that has the rule's member template, and its name.
func (r *Rule) memberAt() (config.Text, string) {
	if r.is(sinks.Field) {
		return r.spec.Field, "field"
	}
	return r.spec.Member, "member"
}

// bindMember widens the placement's key to the address of a member.
func (p *placed) bindMember(b *Binding) error {
	r := b.Rule
	member, err := cmp.Or(r.member, eval.JoinColumns(b.names(b.Table.Key)...)).BindKey(b.Table)
	if at, field := r.memberAt(); err != nil {
		return locatedOn(b.Table, cmp.Or(at, r.spec.Table), field, err)
	}
	p.joined, p.keys = p.keys[0], []*eval.Key{eval.MemberKey(p.keys[0], r.Shape().Mark(), member)}
	return nil
}

func (b *Binding) bindScore(errs *config.Errors) {
	spec := &b.Rule.spec
	var err error
	if b.score, err = b.Rule.score.Bind(b.Table); err == nil {
		switch kind := b.score.Result().Kind; {
		case kind == row.Date || kind == row.DateTime || kind == row.Timestamp:
			err = fmt.Errorf("a score is a number; write unix(%s)", strings.TrimSpace(spec.Score.Value))
		case kind > row.Decimal && kind != row.JSON:
			err = errNoScore
		}
	}
	if err != nil {
		errs.Add(locatedOn(b.Table, spec.Score, "score", err))
		return
	}
	b.finishLone(row.Float64, b.score.Columns, errs)
}

var errNoScore = errors.New("a score is a number, and this is none")

// asScore refuses a whole number that a double would round, since rows would then tie or swap places.
func asScore(v row.Value) (row.Value, error) {
	const alwaysExact = 1 << 53
	var whole big.Int
	switch kind := v.Kind(); {
	case kind == row.Bool:
		return row.IntValue(v.Int()), nil
	case kind > row.Decimal:
		return v, errNoScore
	case kind == row.Int && (v.Int() > alwaysExact || v.Int() < -alwaysExact):
		whole.SetInt64(v.Int())
	case kind == row.Uint && v.Uint() > alwaysExact:
		whole.SetUint64(v.Uint())
	case kind == row.Decimal && len(v.Raw()) > 15:
		digits, _, _ := strings.Cut(v.Raw(), ".")
		whole.SetString(digits, 10)
	default:
		return v, nil
	}
	if _, accuracy := whole.Float64(); accuracy != big.Exact {
		return v, errors.New("a score is a double, which would round this number; use a smaller one, or float(...) to accept that")
	}
	return v, nil
}

// filterChange adds a row's member, if it is new. A filter keeps the old one.
func (b *Binding) filterChange(c *row.Change, out *Output) {
	switch {
	case c.After == nil, c.Before != nil && !moved(b.placing, c.Before, c.After) && !moved(b.Table.Key, c.Before, c.After):
	case c.After.Has(b.placing):
		b.Read(c.After, c.Origin, out)
	default:
		b.doubtRow(c.After, out)
	}
}

// checkFilterKey refuses a key that varies, since all filters must be known when a fill begins.
func (r *Rule) checkFilterKey() error {
	name, exact := r.Tables.Exact()
	if template := r.keyTemplate(); !template.IsFixed(&row.Table{Name: name}) || !exact && (template.Mentions("_db") || template.Mentions("_table")) {
		return r.keyAt().Errorf(`a rule has one Bloom filter, so its key is plain text, as in "users:filter"; put what varies in member`)
	}
	return nil
}

// BeginFill returns the operations that empty the rule's Bloom filter, and have it say
// "maybe" until EndFill with the same number.
func (r *Rule) BeginFill(number uint64) []sinks.Op {
	return r.onFilter(sinks.BeginFill, r.Target.Filter.Beginning(number))
}

// EndFill returns the operations that say that the filter has every row.
func (r *Rule) EndFill(number uint64) []sinks.Op {
	return r.onFilter(sinks.EndFill, bloom.Ending(number))
}

func (r *Rule) onFilter(action sinks.Action, body string) (ops []sinks.Op) {
	name, _ := r.Tables.Exact()
	for _, address := range r.tableAddresses(name) {
		ops = append(ops, sinks.Op{Target: r.Target, Action: action, Address: address, Body: body})
	}
	return ops
}

// tableAddresses returns where the key of a whole table is: the rule's, with * for what depends on a row.
func (r *Rule) tableAddresses(name row.TableName) []sinks.Address {
	table := &row.Table{Name: name}
	key, err := r.keyTemplate().Starred(table).BindKey(table)
	if err != nil {
		return nil // nor does the rule fit the table
	}
	var out Output
	for _, placement := range r.Placements {
		p := placed{Placement: placement, keys: []*eval.Key{key}}
		if p.addAddresses(nil, 0, &out) != nil {
			return nil
		}
	}
	return out.addresses
}
