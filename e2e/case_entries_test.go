package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const expectedFile = "expected.txt"

// The directives that look at what the sinks hold.
func init() {
	maps.Copy(caseDirectives, map[string]func(*casePlay, string) error{
		"holds": (*casePlay).compareWithFile,
		"has":   func(p *casePlay, entry string) error { return p.expectEntry(cutEntry(entry)) },
		"lacks": func(p *casePlay, key string) error { return p.expectEntry(key, "") },
		"watch": (*casePlay).watch,
	})
}

var (
	entryRange = regexp.MustCompile(`^(\d+)\.\.(\d+) (.*)`)
	repetition = regexp.MustCompile(`\$REPEAT\((\d+),([^)]*)\)`)
)

// cutEntry splits a line into a key and a value.
func cutEntry(line string) (key, row string) {
	key, row, _ = strings.Cut(line, " = ")
	return key, repetition.ReplaceAllStringFunc(row, func(call string) string {
		args := repetition.FindStringSubmatch(call)
		count, _ := strconv.Atoi(args[1]) // it matched as digits
		return strings.Repeat(args[2], count)
	})
}

// readEntries reads a file of entries. A later line overrides an earlier.
func (p *casePlay) readEntries(file string) map[string]string {
	entries := map[string]string{}
	for line := range strings.SplitSeq(p.file(file), "\n") {
		if span := entryRange.FindStringSubmatch(line); span != nil {
			key, row := cutEntry(span[3])
			for n, last := p.number(span[1]), p.number(span[2]); n <= last; n++ {
				entries[strings.ReplaceAll(key, "$N", strconv.Itoa(n))] = strings.ReplaceAll(row, "$N", strconv.Itoa(n))
			}
		} else if line != "" && line[0] != '#' {
			key, row := cutEntry(line)
			entries[key] = row
		}
	}
	return entries
}

func (p *casePlay) compareWithFile(file string) error {
	shared := p.readEntries(file)
	return p.inEachSink(func(name string, sink caseSink, held map[string]string) error {
		const mostShown = 5
		expected := shared
		if own := name + "." + file; p.hasFile(own) {
			expected = maps.Clone(shared)
			maps.Copy(expected, p.readEntries(own))
		}
		var wrong []error
		for key, row := range expected {
			if _, present := held[key]; present || !p.script.says("absent-or-right") {
				wrong = appendError(wrong, p.compareEntry(sink, key, held[key], row))
			}
			delete(held, key)
		}
		for key, text := range held {
			wrong = appendError(wrong, p.compareEntry(sink, key, text, ""))
		}
		if len(wrong) == 0 {
			return nil
		}
		return fmt.Errorf("%d entries are not as in %s:\n%w", len(wrong), file, errors.Join(wrong[:min(len(wrong), mostShown)]...))
	})
}

func appendError(list []error, err error) []error {
	if err == nil {
		return list
	}
	return append(list, err)
}

func (p *casePlay) expectEntry(key, row string) error {
	return p.inEachSink(func(_ string, sink caseSink, held map[string]string) error {
		return p.compareEntry(sink, key, held[key], row)
	})
}

func (p *casePlay) inEachSink(check func(name string, sink caseSink, held map[string]string) error) (all error) {
	for _, name := range p.sinkNames() {
		held, err := p.sinks[name].entries()
		if err == nil {
			err = check(name, p.sinks[name], held)
		}
		if err != nil {
			all = errors.Join(all, fmt.Errorf("%s: %w", name, err))
		}
	}
	return all
}

// compareEntry takes "" for an entry that is absent.
func (p *casePlay) compareEntry(sink caseSink, key, held, row string) error {
	want := ""
	if row != "" {
		want = sink.text(row)
	}
	if held == want || p.script.says("any-field-order") && sameFields(held, want) {
		return nil
	}
	same := 0
	for same < min(len(held), len(want)) && held[same] == want[same] {
		same++
	}
	from := max(0, same-100)
	return fmt.Errorf("%s, from byte %d\n  have %.400s\n  want %.400s", key, from, held[from:], want[from:])
}

func sameFields(a, b string) bool {
	return len(a) == len(b) && len(jsonFields(a)) == len(jsonFields(b)) && agreesWith(a, jsonFields(b))
}

// jsonFields returns nil for anything but an object.
func jsonFields(row string) (fields map[string]json.RawMessage) {
	_ = json.Unmarshal([]byte(row), &fields)
	return fields
}

// watch takes a key and a field. It polls the entry until the case's last wait is over,
// and fails if it is ever absent or the field's number goes down.
func (p *casePlay) watch(arg string) error {
	key, field, _ := strings.Cut(arg, " ")
	number := regexp.MustCompile(`"` + field + `":"?(\d+)`)
	for name, sink := range p.sinks {
		p.background.Go(func() error {
			ticks := time.Tick(time.Millisecond)
			for seen := 0; !p.settled.Load() && p.t.Context().Err() == nil; <-ticks {
				held, err := sink.entries()
				count := -1
				if match := number.FindStringSubmatch(held[key]); match != nil {
					count, _ = strconv.Atoi(match[1]) // it matched as digits
				}
				if err != nil || count < seen {
					return errors.Join(err, fmt.Errorf("%s: after %d, %s was %q", name, seen, key, held[key]))
				}
				seen = count
			}
			return nil
		})
	}
	return nil
}
