package rules

import (
	"cmp"
	"slices"

	"github.com/tailrace-cdc/tailrace/internal/row"
	"github.com/tailrace-cdc/tailrace/rules/eval"
	"github.com/tailrace-cdc/tailrace/sinks"
)

// hasTypedKey reports whether the table's key is more than one text.
func (b *Binding) hasTypedKey() bool {
	key := b.Table.Key
	return len(key) > 1 || b.Table.Columns[key[0]].CellType() != row.TextCell
}

// bindTypedKey returns the id of an object that goes by its row's own key.
func (b *Binding) bindTypedKey() (*eval.Key, error) {
	var cells []*eval.Program
	var form row.KeyForm
	for _, c := range b.Table.Key {
		column := b.Table.Columns[c]
		cell, err := eval.ColumnExpr(column.Name).Bind(b.Table)
		if err != nil {
			return nil, locatedOn(b.Table, b.Rule.keyAt(), "key", err)
		}
		part := row.KeyPart{Type: column.CellType()}
		if len(b.Table.Key) > 1 {
			part.Name = column.Name // a rename in the rule must not move its entries
		}
		cells, form = append(cells, cell), append(form, part)
	}
	return eval.TypedKey(cells, form), nil
}

// checkIDField refuses a field that an object's id would take the place of, unless it is that id.
func (b *Binding) checkIDField() error {
	for _, field := range b.layout.Fields {
		if isID := b.Rule.key == nil && slices.Equal(b.Table.Key, []int{field.Index}); field.Name == sinks.IDField && !isID {
			return cmp.Or(b.namedAt[field.Name], b.Rule.spec.Name).Errorf(
				"%s has a field %s, which is the name of a document's id; exclude it, or say rename: {%[2]s: source_id}", b.Table.Name, field.Name)
		}
	}
	return nil
}
