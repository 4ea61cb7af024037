package config_test

import (
	"slices"
	"testing"

	"github.com/tailrace-cdc/tailrace/config"
)

// An older generation's rule is stored flat, and must come back the same.
func TestAFlattenedRuleReadsBack(t *testing.T) {
	rule := load(t, `
source: {url: "mysql://u@h"}
sinks: {s: {type: redis}}
rules:
  - name: "007"
    table: shop.*
    sink: s
    key: "a: {id} $${NOT_A_VARIABLE} # [x], 'y'"
    where: |
      name == "null" and
      id > 1
    backfill: false
    ttl: 7d
    columns: ["true", "a, b", "é"]
    rename: {"1": "~"}
    shard: {method: range, bounds: ["", 010], tables: 4}
    mapping: {properties: {"$${a}": {type: text, boost: 1.5, null_value: "$${b}"}}}
    embed: {tags: {many: shop.tags, on: {owner: id}, limit: 3}}
`).Rules[0]
	flat := rule.Flatten()
	back, err := config.ParseSettings("stored", flat)
	if err != nil {
		t.Fatalf("%v in %q", err, flat)
	}
	if !slices.Equal(back.Flatten(), flat) || back.Key.Value != rule.Key.Value || back.Where.Value != rule.Where.Value ||
		!slices.Equal(back.Mapping.JSON, rule.Mapping.JSON) || *back.Backfill || back.Shard.Bounds[1].Value != "010" {
		t.Errorf("%q reads back as %q", flat, back.Flatten())
	}
}
