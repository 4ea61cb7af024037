package main

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestExamplesParse(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("ca.pem", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for name, lines := range examples {
		for line := range strings.Lines(regexp.MustCompile(` +[#>].*`).ReplaceAllString(lines, "")) {
			parsed, err := newParser(new(commandLine)).Parse(strings.Fields(line)[1:])
			if err != nil || !strings.HasPrefix(parsed.Command(), name) {
				t.Errorf("the help of %q has %s: %v", name, line, err)
			}
		}
	}
}

func TestComplete(t *testing.T) {
	t.Chdir(t.TempDir())
	for path, text := range map[string]string{
		defaultConfig: "source: {password: '${UNSET}'}\nsinks: {cache: {}, search: {}}\nrules: [{name: user}, {name: order}, {name: '$(oops)'}]",
		"other.yaml":  "rules: [{name: product}]",
	} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for line, want := range map[string]string{
		"ver":                          "verify version",
		"rejects re":                   "retry",
		"verify --re":                  "--repair",
		"verify --repair --rule ":      "user order",
		"wait --sink s":                "search",
		"wait --sink = s":              "search",
		"pause ":                       "cache search",
		"-c other.yaml backfill ":      "product",
		"switch --config=other.yaml p": "product",
		"route user ":                  "",
		"run -c ":                      "",
		"-c missing.yaml backfill ":    "",
		"completion z":                 "zsh",
	} {
		if got := strings.Join(complete(newParser(new(commandLine)).Model.Node, strings.Split(line, " ")), " "); got != want {
			t.Errorf("after %q: got %q, want %q", line, got, want)
		}
	}
}
