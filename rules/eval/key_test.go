package eval

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/row"
)

var keyTable = &row.Table{Name: row.TableName{DB: "d", Table: "t"}, Columns: []row.Column{
	{Name: "a", Kind: row.Text}, {Name: "b", Kind: row.Text}, {Name: "i", Kind: row.Int, Bits: 8}, {Name: "j", Kind: row.Int, Bits: 8},
	{Name: "u", Kind: row.Uint, Bits: 32}, {Name: "x", Kind: row.Bytes}, {Name: "d", Kind: row.Decimal, Scale: 1}, {Name: "at", Kind: row.Timestamp},
}}

func bindKey(text string) (*Key, error) {
	template, err := ParseTemplate(text)
	if err == nil {
		err = template.CheckSeparated()
	}
	if err != nil {
		return nil, err
	}
	return template.BindKey(keyTable)
}

func mustBindKey(t *testing.T, text string) *Key {
	t.Helper()
	k, err := bindKey(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return k
}

func keyRow(a, b string, i, j int64) row.Row {
	return row.Row{
		row.StringValue(row.Text, a), row.StringValue(row.Text, b), row.IntValue(i), row.IntValue(j), row.UintValue(uint64(i * i)),
		row.StringValue(row.Bytes, b), row.StringValue(row.Decimal, "-0.5"), row.StringValue(row.Timestamp, "2027-01-31 12:00:00"),
	}
}

func TestKeyText(t *testing.T) {
	for text, want := range map[string]string{
		"{a}":                "x:5%",
		"{a}:{b}":            "x%3A5%25:y:z",
		"{a}:{i}":            "x:5%:-1",
		"{a}-{i}":            "x:5%-%2D1",
		"{{{j}}}:{x}":        "{2}:793a7a",
		"{_db}:{_table}:{a}": "d:t:x:5%",
		"{at}/{d}":           "2027-01-31T12:00:00Z/-0.5",
	} {
		if got, _, _ := new(Machine).AppendKey(nil, mustBindKey(t, text), keyRow("x:5%", "y:z", -1, 2)); string(got) != want {
			t.Errorf("%s gives %s, want %s", text, got, want)
		}
	}
	if _, ok, _ := new(Machine).AppendKey(nil, mustBindKey(t, "k:{a}"), make(row.Row, 8)); ok {
		t.Error("a NULL has a key")
	}
}

// If the values can be read back out of every key, no two rows share one.
func TestKeysReadBack(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	word := func() (s string) {
		for range rng.IntN(4) {
			s += []string{":", "-", "%", "%2D", "%3A", "1", "a", "é", "è", "_"}[rng.IntN(10)]
		}
		return s
	}
	for _, text := range []string{
		"{a}:{b}", "{a}::{b}:{i}", "{i}-{j}", "{a}-{i}-{j}", "{i}:{a}:{j}:{b}_{u}", "{a}é{b}", "{x}:{a}", "{a}:{x}", "{at}:{a}:{d}", "{a}-{d}", "{i}00",
	} {
		k := mustBindKey(t, text)
		for range 3000 {
			r := keyRow(word(), word(), rng.Int64N(256)-128, rng.Int64N(23)-11)
			key, _, _ := new(Machine).AppendKey(nil, k, r)
			if got := k.Values(string(key), k.Plain); !slices.Equal(got, r.Pick(k.Plain)) {
				t.Fatalf("%s: %q reads back as %v, want %v", text, key, got, r.Pick(k.Plain))
			}
		}
	}
}

func TestAmbiguousKeysAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"{i}{j}": "side by side", "{i}1{j}": "could be part", "{a}0{i}": "could be part", "{x}f{a}": "could be part", "{a}%{b}": "could be part",
		"{a": "never closed", "a}": "closes nothing", "{}": "empty",
	} {
		if _, err := bindKey(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives the error %v, want %q", text, err, want)
		}
	}
}

func TestPatternOwnsOnlyWhatItCanMake(t *testing.T) {
	pattern := mustBindKey(t, "user:{i}").Pattern
	for key, want := range map[string]bool{
		"user:0": true, "user:127": true, "user:-128": true,
		"user:128": false, "user:007": false, "user:-0": false, "user:+1": false, "user:": false, "user:1:cart": false, "user:x": false, "users:1": false,
	} {
		if pattern.Matches(key) != want {
			t.Errorf("%s owns %s: %t", pattern, key, !want)
		}
	}
}

func TestOverlaps(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"user:{i}", "user:{a}"}: true, {"{a}", "x:{i}"}: true, {"u:{i}", "u:{u}"}: true, {"u:{x}", "u:{u}"}: true, {"u1{u}", "u{u}"}: true,
		{"{a}:x", "y:{b}"}: true, {"u:{a}", "u:{i}:cart"}: true,
		{"user:{i}", "user:email:{a}"}: false, {"u:{i}", "u:{i}:cart"}: false, {"u:{i}", "u:{d}"}: false, {"u:{at}", "u:{u}"}: false,
		{"u:{i % 4}", "u:x{a}"}: false, {"u:{month(at)}", "u:{day(at)}"}: false, {"a:{a}", "b:{a}"}: false,
	} {
		p, q := mustBindKey(t, pair[0]).Pattern, mustBindKey(t, pair[1]).Pattern
		var index Index[bool]
		index.Add(p, true)
		if found := len(slices.Collect(index.Overlapping(q))) > 0; found != want || q.Overlaps(p) != want {
			t.Errorf("%s and %s overlap: %t", pair[0], pair[1], !want)
		}
	}
}
