package config

import (
	"regexp"
	"strconv"
	"strings"
)

var (
	plainText = regexp.MustCompile(`^\pL[\pL\pN_.-]*$`)
	yamlWord  = regexp.MustCompile(`(?i)^(y|n|yes|no|on|off|true|false|null)$`)
)

// Quote returns the YAML, all on one line, that a file reads as exactly this text.
func Quote(text string) string {
	if plainText.MatchString(text) && !yamlWord.MatchString(text) {
		return text
	}
	return strconv.Quote(strings.ReplaceAll(text, "${", "$${")) // YAML has all of Go's escapes
}

// ParseSection reads the options of a source or a sink that are in no file. Its errors call them name.
func ParseSection(name, text string) (section Section, err error) {
	root, err := parseYAML(Pos{Line: 1, Column: 1}, []byte(text))
	if err != nil {
		return section, err
	}
	d := newDecoder("")
	d.decodeSection(root, &section, name)
	return section, d.errs.Err()
}
