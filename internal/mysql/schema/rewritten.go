package schema

import (
	"slices"
	"strings"
)

// rewritten lists the columns of t whose values may differ from those that had
// the same name in old.
func (a *alteration) rewritten(old, t *Table, origins []origin) (names []string) {
	// In strict mode a value that does not fit fails the statement, and a
	// statement that is in the log did not fail.
	strict := a.hasMode(modeStrictAllTables) || a.hasMode(modeStrictTransTables) && t.Engine == ""
	differs := make([]bool, len(t.Columns))
	// Expressions are not stored, so any generated column may depend on any other.
	inputsDiffer := false
	for i, c := range t.Columns {
		from := origins[i]
		changed := from.old != nil &&
			(!keepsNulls(*from.old, c, strict) || from.redefined && !a.keepsValues(*from.old, c, strict))
		renamed := from.old == nil || !strings.EqualFold(from.old.Name, c.Name)
		recoded := from.old != nil && from.old.Charset != c.Charset // LENGTH and MD5 see the bytes
		differs[i] = changed || renamed
		inputsDiffer = inputsDiffer || changed || recoded || renamed && old.ColumnIndex(c.Name) >= 0
	}
	for i, c := range t.Columns {
		if differs[i] || c.Generated && inputsDiffer {
			names = append(names, c.Name)
		}
	}
	return names
}

// keepsNulls reports whether no NULL can have become a value. In a timestamp it
// becomes the current time, even in strict mode.
func keepsNulls(from, to Column, strict bool) bool {
	return !from.Nullable || to.Nullable || strict && to.Type != "timestamp" && !to.AutoIncrement
}

// keepsValues reports whether a redefined column prints every value as before.
func (a *alteration) keepsValues(from, to Column, strict bool) bool {
	keepsSign := strict || from.Unsigned || !to.Unsigned
	fromRank, toRank := slices.Index(integerTypes, from.Type), slices.Index(integerTypes, to.Type)
	switch {
	case to.Generated, to.AutoIncrement && !from.AutoIncrement: // which renumbers zeros
		return false
	case from.Charset != to.Charset && (to.Charset != "utf8mb4" || from.Charset == "" || from.Charset == "binary"):
		return false
	case fromRank >= 0 && toRank >= 0:
		return strict || keepsSign && toRank > fromRank || toRank == fromRank && from.Unsigned == to.Unsigned
	case isText(from.Type) && isText(to.Type), isBinary(from.Type) && isBinary(to.Type):
		return a.keepsStrings(from, to, strict)
	case from.Type != to.Type, from.Scale != to.Scale, !keepsSign:
		return false
	case to.Type == "decimal":
		return strict || to.Length >= from.Length
	case to.Type == "json": // MariaDB's is text of a size that is not stored
		return strict || !a.MariaDB
	}
	return from.Length == to.Length &&
		len(from.Labels) <= len(to.Labels) && slices.Equal(from.Labels, to.Labels[:len(from.Labels)])
}

// keepsStrings does not trust strict mode with a shorter type, because trailing
// spaces are cut without an error.
func (a *alteration) keepsStrings(from, to Column, strict bool) bool {
	fromRank, toRank := lobRank(from.Type), lobRank(to.Type)
	switch {
	case to.Type == "binary": // padded with zeros
		return from.Type == to.Type && from.Length == to.Length
	case to.Type == "char" && from.Type != "char", from.Type == "char" && a.hasMode(modePadChar):
		return false
	case fromRank < 0 && toRank < 0:
		return to.Length >= from.Length
	case fromRank < 0:
		return lobBytes[toRank] >= int64(from.Length)*MaxCharBytes(to.Charset)
	case toRank < 0:
		return int64(to.Length) >= lobBytes[fromRank]
	}
	sameBytes := from.Charset == to.Charset || from.Charset == "utf8mb3" || from.Charset == "ascii"
	return toRank > fromRank || toRank == fromRank && (sameBytes || strict || to.Type == "longtext")
}

// reordered reports whether the keys that order a table, or their columns, changed.
// Any redefinition counts.
func reordered(old, t *Table, origins []origin) bool {
	return !slices.EqualFunc(old.orderingKeys(), t.orderingKeys(), func(before, after Key) bool {
		return slices.EqualFunc(before.Parts, after.Parts, func(was, part KeyPart) bool {
			from := origins[t.ColumnIndex(part.Column)]
			return !from.redefined && was == KeyPart{from.old.Name, part.Desc, part.Prefix}
		})
	})
}

// orderingKeys returns the primary key, or else all unique keys.
func (t *Table) orderingKeys() []Key {
	if i := slices.IndexFunc(t.Keys, func(k Key) bool { return k.Primary }); i >= 0 {
		return t.Keys[i : i+1]
	}
	return t.Keys
}
