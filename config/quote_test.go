package config

import (
	"testing"
	"unicode/utf8"
)

func FuzzQuote(f *testing.F) {
	for _, text := range []string{"id", "", "no", "Null", "~", "007", "1e3", "${HOME}", "$${x}", "$$", "a: b", "{a}", "a, b", "#", `"\'`, "a\nb\x00\x7f", "\u0085\u2028\ufeff", "名字", " a "} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			t.Skip()
		}
		var got struct {
			Alone  Text   `yaml:"alone"`
			Listed []Text `yaml:"listed"`
		}
		section, err := ParseSection("it", "alone: "+Quote(text)+"\nlisted: ["+Quote(text)+"]")
		if err == nil {
			err = section.Decode(&got)
		}
		if err != nil || got.Alone.Value != text || len(got.Listed) != 1 || got.Listed[0].Value != text {
			t.Errorf("%q is written as %s, and read as %+v, %v", text, Quote(text), got, err)
		}
	})
}
