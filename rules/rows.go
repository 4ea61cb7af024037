package rules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/config"
	"github.com/tailrace-cdc/tailrace/internal/row"
	"github.com/tailrace-cdc/tailrace/rules/eval"
)

// originNames are what a primary key may have beside columns, to tell merged tables apart.
var originNames = []string{"_db", "_table"}

// primaryKey names the source's columns that are the key of a target.
func (b *Binding) primaryKey() (names []string) {
	spec := &b.Rule.spec
	for _, name := range spec.PrimaryKey {
		// It may go by its new name.
		if i := slices.IndexFunc(spec.Rename, func(e config.Entry[config.Text]) bool { return e.Value.Value == name.Value }); i >= 0 {
			name = spec.Rename[i].Key
		}
		names = append(names, name.Value)
	}
	if names == nil {
		return b.names(b.Table.Key)
	}
	return names
}

// outputName returns the name that one of the primaryKey goes out under.
func (b *Binding) outputName(name string) string {
	for _, rename := range b.Rule.spec.Rename {
		if strings.EqualFold(rename.Key.Value, name) {
			return rename.Value.Value
		}
	}
	return name
}

// bindCells returns the key of a row within its table.
func (b *Binding) bindCells() (*eval.Key, error) {
	names := b.primaryKey()
	outputs := make([]string, len(names))
	for i, name := range names {
		if slices.ContainsFunc(names[:i], func(other string) bool { return strings.EqualFold(other, name) }) {
			return nil, b.Rule.keyAt().Errorf("primary_key has %s twice; keep one", name)
		}
		outputs[i] = b.outputName(name)
	}
	var cells []*eval.Program
	for _, i := range row.CellOrder(outputs) {
		cell, err := eval.ColumnExpr(names[i]).Bind(b.Table)
		if err != nil {
			return nil, locatedOn(b.Table, b.Rule.keyAt(), "primary_key", err)
		}
		if kind := cell.Result().Kind; kind >= row.JSON {
			return nil, b.Rule.keyAt().Errorf("%s of %s is of a type that no primary key can have; use other columns", names[i], b.Table.Name)
		}
		cells = append(cells, cell)
	}
	return eval.CellKey(cells), nil
}

// addKeyFields puts the primary key before the fields, as far as they lack it.
func (b *Binding) addKeyFields(fields []row.Field, errs *config.Errors) []row.Field {
	var lacking []row.Field
	for _, name := range b.primaryKey() {
		c := b.Table.ColumnIndex(name)
		excluded := slices.IndexFunc(b.Rule.spec.Exclude, func(t config.Text) bool { return strings.EqualFold(t.Value, name) })
		switch {
		case excluded >= 0:
			errs.Add(b.Rule.spec.Exclude[excluded].Errorf("%s is in the target's primary key, so it must go out; give another primary_key", name))
		case c >= 0 && !slices.ContainsFunc(fields, func(f row.Field) bool { return f.Index == c }):
			lacking = append(lacking, row.Field{Column: b.Table.Columns[c], Index: c})
		case c < 0 && slices.Contains(originNames, name):
			program, _ := eval.ColumnExpr(name).Bind(b.Table) // any table has them
			field := b.compute(name, program)
			field.Declared = &row.Declared{Type: "varchar", Length: 64, Charset: "utf8mb4", Collation: "utf8mb4_bin"}
			lacking = append(lacking, field)
		}
	}
	return append(lacking, fields...)
}

// markKeys tells the layout which fields the target's indexes are on.
func (b *Binding) markKeys(errs *config.Errors) {
	fields := b.layout.Fields
	named := func(name string) int {
		return slices.IndexFunc(fields, func(f row.Field) bool { return strings.EqualFold(f.Name, name) })
	}
	for _, name := range b.primaryKey() {
		b.layout.Key = append(b.layout.Key, named(b.outputName(name)))
	}
	for i, field := range fields {
		if slices.ContainsFunc(b.placed, func(p *placed) bool { return p.value != nil && p.value.Column == field.Index }) {
			b.layout.Sought = append(b.layout.Sought, i)
		}
		if first := named(field.Name); first != i {
			errs.Add(cmp.Or(b.namedAt[field.Name], b.namedAt[fields[first].Name], b.Rule.spec.Name).Errorf(
				"two fields of %s are named %q, in one case or another; exclude or rename one", b.Table.Name, field.Name))
		}
	}
}
