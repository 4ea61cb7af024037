package mysql

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/mysql/conn"
	"github.com/tailrace-cdc/tailrace/internal/row"
	"github.com/tailrace-cdc/tailrace/sinks"
)

// rename follows the source's renames of columns, once.
//
// Where a name passes from one column to another, the table alone cannot show whether that has
// been done. Most tables are then left as they are, since the lane owes a copy of their rows.
// An only copy must be altered, so its record has the columns' names while the ALTER is in doubt.
func (w *writer) rename(ctx context.Context, a *alteration, swap sinks.Swap) error {
	renaming, clauses := a.design.Renaming, a.plainRenames()
	if len(renaming.Columns) == 0 {
		return nil
	}
	handsOver := a.keepsDeleted() && a.recorded != nil && a.followsOnly(renaming.Table)
	if handsOver {
		if clauses = nil; a.renaming != renaming.ID || slices.Equal(a.beforeRenaming, a.table.columnNames()) {
			clauses, a.renaming, a.beforeRenaming = a.allRenames(), renaming.ID, a.table.columnNames()
			if err := w.db.writeRecord(ctx, swap.Name, a.table.name, a.record()); err != nil {
				return err
			}
		}
	}
	if err := w.alterTable(ctx, a, swap, clauses); err != nil {
		return err
	}
	for _, rename := range renaming.Columns {
		if from, to := strings.ToLower(rename.From), strings.ToLower(rename.To); a.recorded[from] != "" && (a.recorded[to] == "" || a.beforeRenaming != nil) {
			a.recorded = maps.Clone(a.recorded)
			a.recorded[to] = "renamed" // it differs from any design, so the type is looked at too
		}
	}
	if a.beforeRenaming == nil {
		return nil
	}
	a.beforeRenaming = nil
	return w.db.writeRecord(ctx, swap.Name, a.table.name, a.record())
}

// followsOnly reports whether all of the table's rows come from one of the source's, through this lane.
func (a alteration) followsOnly(source row.TableName) bool {
	return !slices.Contains(slices.Collect(maps.Values(a.shared)), true) &&
		!slices.ContainsFunc(a.design.Feeds, func(f sinks.Feed) bool { return f.Layout.Table.Name != source })
}

// plainRenames returns the clauses for the old names that are in the table and not in the
// design, and whose new names are free.
func (a alteration) plainRenames() (clauses []string) {
	for _, rename := range a.design.Renaming.Columns {
		old, taken := a.table.column(rename.From), a.table.column(rename.To)
		respelt := old != nil && old == taken && old.Name != rename.To
		if respelt || old != nil && taken == nil && a.design.ColumnIndex(rename.From) < 0 && a.design.ColumnIndex(rename.To) >= 0 {
			clauses = append(clauses, a.renameClause(old, rename.To, old.Nullable))
		}
	}
	return clauses
}

// allRenames returns the clauses for every rename. A column whose name goes to another, because
// the source has dropped it, steps aside.
func (a alteration) allRenames() (clauses []string) {
	renames := slices.DeleteFunc(slices.Clone(a.design.Renaming.Columns), func(r row.Rename) bool {
		return a.table.column(r.From) == nil || a.design.ColumnIndex(r.To) < 0
	})
	for _, rename := range renames {
		old, taken := a.table.column(rename.From), a.table.column(rename.To)
		clauses = append(clauses, a.renameClause(old, rename.To, old.Nullable))
		if taken != nil && !slices.ContainsFunc(renames, func(r row.Rename) bool { return a.table.column(r.From) == taken }) {
			aside := a.freeName(taken.Name)
			clauses = append(clauses, a.renameClause(taken, aside, !hasName(a.table.keyNames(), taken.Name)))
		}
	}
	return clauses
}

func (a alteration) freeName(base string) string {
	for n := 1; ; n++ {
		if name := fmt.Sprintf("%.50s_old%d", base, n); a.table.column(name) == nil && a.design.ColumnIndex(name) < 0 {
			return name
		}
	}
}

func (a alteration) renameClause(old *column, name string, nullable bool) string {
	renamed := *old
	renamed.Name, renamed.Nullable = name, nullable
	return "CHANGE " + conn.QuoteName(old.Name) + " " + a.redefinition(old, &renamed)
}
