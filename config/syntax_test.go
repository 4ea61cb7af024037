package config_test

import (
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/config"
)

func TestWaysOfSavingAFile(t *testing.T) {
	text := sample + "    key: user:{id}\n"
	for name, saved := range map[string]string{
		"CRLF":             strings.ReplaceAll(text, "\n", "\r\n"),
		"BOM":              "\ufeff" + text,
		"UTF-16":           "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00",
		"no final newline": strings.TrimSpace(text),
		"document markers": "---\n" + text + "---\n",
		"tab after colon":  strings.ReplaceAll(text, "key: ", "key:\t"),
	} {
		t.Run(name, func(t *testing.T) {
			if key := load(t, saved).Rules[0].Key; key.Value != "user:{id}" {
				t.Errorf("key = %q", key.Value)
			}
		})
	}
}

func TestSyntaxErrorsSayWhatToType(t *testing.T) {
	for name, test := range map[string]struct{ text, want string }{
		"empty":               {"# nothing yet\n", "1:1: the file is empty"},
		"not a mapping":       {"hello\n", "1:1: must be a mapping"},
		"two documents":       {sample + "---\na: b\n", "9:1: remove the --- line"},
		"tab":                 {sample + "\tkey: a\n", "9:1: indent with spaces"},
		"tab, with CRLF":      {strings.ReplaceAll(sample+"\tkey: a\n", "\n", "\r\n"), "9:1: indent with spaces"},
		"non-breaking spaces": {sample + "\u00a0\u00a0\u00a0\u00a0key: a\n", "9:1: non-breaking spaces"},
		"one after a colon":   {sample + "    key:\u00a0a\n    ttl: 1s\n", "9:9: non-breaking spaces"},
		"Markdown":            {"```yaml\n" + sample + "```\n", "1:1: remove it"},
		"template":            {sample + "    key: {id}:name\n", `9:10: key: "{id}:name"`},
		"variable in braces":  {sample + "    rename: {a: ${NAME}}\n", "9:17: needs quotes"},
		"colon in a value":    {sample + "    where: a ? b : c\n", "9:12: single quotes"},
		"half quoted":         {sample + "    where: 'a' == b\n", "9:12: the whole value"},
		"leading wildcard":    {sample + "  - table: *.users\n", "9:12: single quotes"},
		"cut short":           {sample + `    key: "user`, "9:1: not valid YAML"},
		"Latin-1":             {sample + "    # caf\xe9 au lait\n", "9:1: save it as UTF-8"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := config.Load(write(t, test.text))
			wantErrors(t, err, test.want)
		})
	}
}
