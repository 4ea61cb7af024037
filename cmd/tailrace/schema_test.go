package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"gopkg.in/yaml.v3"
)

const schemaFile = "../../deploy/tailrace.schema.json"

func read(t *testing.T, path string) []byte {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestCommittedSchemaIsCurrent(t *testing.T) {
	var committed bytes.Buffer
	if err := json.Compact(&committed, read(t, schemaFile)); err != nil {
		t.Fatal(err)
	}
	if current, err := json.Marshal(drivers.Schema()); err != nil || !bytes.Equal(current, committed.Bytes()) {
		t.Errorf("the config's fields have changed; run make schema (%v)", err)
	}
}

// validator returns a check of a config, which may leave out whole sections, against the schema.
func validator(t *testing.T) func(text string) error {
	schema, err := jsonschema.NewCompiler().Compile(schemaFile)
	if err != nil {
		t.Fatal(err)
	}
	return func(text string) error {
		file := map[string]any{"source": map[string]any{"url": "mysql://u@h"}, "sinks": map[string]any{}, "rules": []any{}}
		if err := yaml.Unmarshal([]byte(text), &file); err != nil {
			t.Fatalf("%s\n%v", text, err)
		}
		encoded, err := json.Marshal(file)
		if err != nil {
			t.Fatal(err)
		}
		value, _ := jsonschema.UnmarshalJSON(bytes.NewReader(encoded))
		return schema.Validate(value)
	}
}

func TestExamplesFitTheSchema(t *testing.T) {
	validate, block := validator(t), regexp.MustCompile("(?s)```yaml\n(.*?)```")
	for _, pattern := range []string{"README.md", "docs/*.md", "examples/*/*.yaml", "examples/*/*.md", "demo/tailrace.yaml", "deploy/compose/config/*.yaml"} {
		paths, _ := filepath.Glob("../../" + pattern)
		if len(paths) == 0 {
			t.Errorf("nothing matches %s", pattern)
		}
		for _, path := range paths {
			text := string(read(t, path))
			examples := [][]string{{"", text}}
			if strings.HasSuffix(path, ".md") {
				examples = block.FindAllStringSubmatch(text, -1)
			}
			for _, example := range examples {
				if err := validate(example[1]); err != nil {
					t.Errorf("%s:\n%s\n%v", path, example[1], err)
				}
			}
		}
	}
}

func TestSchemaFindsMistakes(t *testing.T) {
	validate := validator(t)
	const rule = "rules: [{name: r, table: d.t, sink: s, "
	for text, want := range map[string]string{
		"sorce: {}":                                              "sorce",
		"source: {password: x}":                                  "url",
		"source: {url: u, tables: {}}":                           "tables",
		"source: {type: redis, url: u}":                          "tables",
		"sinks: {s: {url: u}}":                                   "type",
		"sinks: {s: {type: kafka}}":                              "type",
		"sinks: {s: {type: mysql}}":                              "url",
		"sinks: {s: {type: redis, url: u, api_key: k}}":          "api_key",
		"sinks: {s: {type: mysql, shards: [{url: u, wait: 1}]}}": "wait",
		rule + "exlude: [a]}]":                                   "exlude",
		rule + "as: hashmap}]":                                   "/as",
		rule + "ttl: a week}]":                                   "/ttl",
		rule + "backfill: never}]":                               "/backfill",
		rule + "key: {id}}]":                                     "/key",
		rule + "embed: {a: {embed: {b: {limit: -1}}}}}]":         "/limit",
		"x-common: {a: 1}":                                       "",
		rule + `limit: "${N}", backfill: no, as: "${AS}"}]`:      "",
	} {
		if err := validate(text); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want a word about %q", text, err, want)
		}
	}
}
