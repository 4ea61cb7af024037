package schema

import (
	"fmt"
	"slices"
)

// settleKeys makes the adjustments that the server makes to any set of keys.
func (a *alteration) settleKeys(t *Table) error {
	ranks := map[string]int{}
	for i := range t.Keys {
		key := &t.Keys[i]
		for j, part := range key.Parts {
			c := t.columnOf(part)
			c.Nullable = c.Nullable && !key.Primary
			if !hasPrefixOf(c, part.Prefix) {
				key.Parts[j].Prefix = 0
			}
		}
		key.Hash = key.Hash && a.MariaDB && !key.Primary && t.Engine != "memory"
		if a.MariaDB && !a.printed {
			if err := t.hashIfLong(key); err != nil {
				return err
			}
		}
		// A key is ranked before a later primary key makes its columns NOT NULL.
		ranks[key.Name] = t.keyRank(*key)
	}
	// MariaDB mostly keeps the old order unless an index is added.
	if !a.printed && (!a.MariaDB || len(a.keys) > 0) {
		slices.SortStableFunc(t.Keys, func(x, y Key) int { return ranks[x.Name] - ranks[y.Name] })
	}
	return nil
}

// hashIfLong turns a key that is too long for its engine into a hash, as MariaDB does.
func (t *Table) hashIfLong(key *Key) error {
	const widestScalar = 32
	limit := int64(3072)
	if t.Engine == "myisam" {
		limit = 1000
	}
	var stringBytes, scalarBytes int64
	for _, part := range key.Parts {
		switch c := t.columnOf(part); {
		case part.Prefix > 0:
			stringBytes += int64(part.Prefix) * MaxCharBytes(c.Charset)
		case isUnbounded(c):
			key.Hash = true
		case isText(c.Type) || isBinary(c.Type):
			stringBytes += int64(c.Length) * MaxCharBytes(c.Charset)
		default:
			scalarBytes += widestScalar
		}
	}
	if key.Hash = key.Hash || stringBytes > limit; !key.Hash && stringBytes+scalarBytes > limit {
		return fmt.Errorf("%w: key %q may be too long", errNotUnderstood, key.Name)
	}
	for i := range key.Parts {
		key.Parts[i].Desc = key.Parts[i].Desc && !key.Hash
	}
	return nil
}

// keyRank orders keys as the server does: the primary key, then those that are
// NOT NULL, and within each group those over whole columns first. Hashes are last.
func (t *Table) keyRank(key Key) int {
	switch {
	case key.Primary:
		return 0
	case key.Hash:
		return 5
	}
	rank := 1
	if len(key.wholeColumns()) < len(key.Parts) {
		rank++
	}
	if slices.ContainsFunc(key.Parts, func(p KeyPart) bool { return t.columnOf(p).Nullable }) {
		rank += 2
	}
	return rank
}

func (t *Table) columnOf(part KeyPart) *Column { return &t.Columns[t.ColumnIndex(part.Column)] }

// hasPrefixOf reports whether a key on so many characters holds less than the column.
func hasPrefixOf(c *Column, length int) bool {
	return isUnbounded(c) || (isText(c.Type) || isBinary(c.Type)) && length < c.Length
}

func isUnbounded(c *Column) bool {
	return lobRank(c.Type) >= 0 || c.Type == "json" || c.Type == "geometry"
}
