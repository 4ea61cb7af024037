package schema

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/row"
)

type foreignKeySpec struct {
	ForeignKey
	ifAbsent bool
}

// automaticInfix is in the name of an unnamed foreign key: orders_ibfk_1.
const automaticInfix = "_ibfk_"

// newForeignKeys returns the foreign keys of t, whose columns are set.
func (a *alteration) newForeignKeys(name row.TableName, old, t *Table) ([]ForeignKey, error) {
	var fks []ForeignKey
	for _, fk := range old.ForeignKeys {
		asConstraint := containsName(a.dropConstraints, fk.Name)
		// MariaDB ignores DROP CONSTRAINT on a foreign key if it copies the table.
		if asConstraint && (a.MariaDB || old.hasKey(fk.Name)) {
			return nil, fmt.Errorf("%w: constraint %q may remain", errNotUnderstood, fk.Name)
		}
		if !asConstraint && !containsName(a.dropForeignKeys, fk.Name) {
			fk.Columns = a.newNames(fk.Columns)
			fks = append(fks, fk)
		}
	}
	if t.Engine != "" && !a.printed && !strings.HasPrefix(t.Engine, "ndb") {
		return fks, nil // other engines parse foreign keys and ignore them
	}
	number := lastAutomaticNumber(name, old.ForeignKeys)
	for _, spec := range a.foreignKeys {
		fk := spec.ForeignKey
		if spec.ifAbsent && hasForeignKey(old.ForeignKeys, fk.Name) {
			if !hasForeignKey(fks, fk.Name) {
				return nil, fmt.Errorf("%w: conditional foreign key %q", errNotUnderstood, fk.Name)
			}
			continue
		}
		if fk.Name == "" {
			if a.MariaDB && a.Version >= 120100 { // which names them in another way
				return nil, fmt.Errorf("%w: an unnamed foreign key", errNotUnderstood)
			}
			number++
			fk.Name = name.Table + automaticInfix + strconv.Itoa(number)
		}
		var err error
		if fk.Columns, err = t.spell(fk.Columns); err != nil {
			return nil, err
		}
		fks = append(fks, fk)
	}
	sortForeignKeys(fks)
	return fks, nil
}

func lastAutomaticNumber(table row.TableName, fks []ForeignKey) (last int) {
	for _, fk := range fks {
		if suffix, ok := strings.CutPrefix(fk.Name, table.Table+automaticInfix); ok {
			n, _ := strconv.Atoi(suffix) // 0 if it is no number
			last = max(last, n)
		}
	}
	return last
}

// followRename changes an automatic name along with its table's, as the server does.
func (fk *ForeignKey) followRename(from, to row.TableName) {
	if suffix, ok := strings.CutPrefix(fk.Name, from.Table+automaticInfix); ok {
		fk.Name = to.Table + automaticInfix + suffix
	}
}

// withForeignKeys returns a copy of t with each foreign key edited.
func (t *Table) withForeignKeys(edit func(*ForeignKey)) *Table {
	edited := *t
	edited.ForeignKeys = slices.Clone(t.ForeignKeys)
	for i := range edited.ForeignKeys {
		edit(&edited.ForeignKeys[i])
	}
	sortForeignKeys(edited.ForeignKeys)
	return &edited
}

func (t *Table) hasForeignKeyOn(columns []string) bool {
	return slices.ContainsFunc(t.ForeignKeys, func(fk ForeignKey) bool { return slices.Equal(fk.Columns, columns) })
}

// lowerCase returns the form in which ParentColumns are stored.
func lowerCase(names []string) (lower []string) {
	for _, name := range names {
		lower = append(lower, strings.ToLower(name))
	}
	return lower
}

func hasForeignKey(fks []ForeignKey, name string) bool {
	return slices.ContainsFunc(fks, func(fk ForeignKey) bool { return strings.EqualFold(fk.Name, name) })
}

func sortForeignKeys(fks []ForeignKey) {
	slices.SortFunc(fks, func(x, y ForeignKey) int { return strings.Compare(x.Name, y.Name) })
}
