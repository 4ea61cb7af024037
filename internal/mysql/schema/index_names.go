package schema

import (
	"slices"
	"strconv"
	"strings"
)

// A later DROP INDEX must find a key by the name that the server gave it. That
// depends on which other indexes exist, those made for foreign keys among them.

// isServed reports whether a foreign key over the columns can use another index,
// and so gets none of its own.
func (a *alteration) isServed(t *Table, columns []string) (perhaps, surely bool) {
	consider := func(key Key, exists bool) {
		if startsWith(key.wholeColumns(), columns) {
			descends := slices.ContainsFunc(key.Parts[:len(columns)], func(p KeyPart) bool { return p.Desc })
			perhaps, surely = true, surely || exists && !descends && !key.Hash
		}
	}
	for _, key := range t.Keys {
		consider(key, true)
	}
	for _, spec := range a.keys {
		if !spec.implicit && !spec.special {
			consider(spec.Key, !spec.ifAbsent)
		}
	}
	return perhaps || slices.ContainsFunc(t.Indexes, func(x Index) bool { return startsWith(x.Columns, columns) }), surely
}

// supersede marks as Unsure the indexes that a new one over the columns may replace.
func (t *Table) supersede(columns []string) {
	for i, index := range t.Indexes {
		if startsWith(columns, index.Columns) && t.hasForeignKeyOn(index.Columns) {
			t.Indexes[i].Unsure = true
		}
	}
}

// possibleNames lists what the server may call a new index. Unless a name is
// given, it takes the first that is free of column, column_2, column_3 and so on.
func (t *Table) possibleNames(given string, columns []string) (names []string) {
	if given != "" {
		return []string{given}
	}
	base := columns[0]
	if slices.Contains(columns, "") {
		base = "functional_index"
	}
	for n, name := 2, base; ; n, name = n+1, base+"_"+strconv.Itoa(n) {
		taken, sure := t.hasIndex(name)
		if sure || strings.EqualFold(name, primaryName) {
			continue
		}
		if names = append(names, name); !taken {
			return names
		}
	}
}

func (t *Table) hasIndex(name string) (perhaps, surely bool) {
	for _, index := range t.Indexes {
		if strings.EqualFold(index.Name, name) {
			return true, !index.Unsure
		}
	}
	surely = t.hasKey(name)
	return surely, surely
}

func (t *Table) hasKey(name string) bool {
	return slices.ContainsFunc(t.Keys, func(k Key) bool { return strings.EqualFold(k.Name, name) })
}

// mayBeKey reports whether a key may have taken the index's place and name. That
// happens if the index was made for a foreign key that is long gone.
func (t *Table) mayBeKey(index Index) bool {
	return slices.ContainsFunc(t.Keys, func(k Key) bool {
		number, ok := strings.CutPrefix(k.Name, index.Name+"_")
		return ok && span(number, isDigit) == len(number) && startsWith(k.wholeColumns(), index.Columns)
	})
}
