package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
)

func init() {
	caseSinks["stdout"] = func(p *casePlay) caseSink { return stdoutCaseSink{p} }
}

// stdoutCaseSink holds what a reader of the change events would.
type stdoutCaseSink struct{ play *casePlay }

func (stdoutCaseSink) section() map[string]any { return map[string]any{"type": "stdout"} }

func (stdoutCaseSink) adapt(map[string]any) {}

func (stdoutCaseSink) text(row string) string { return row }

func (s stdoutCaseSink) entries() (map[string]string, error) {
	tables := map[[3]string]*foldedTable{}
	for line := range strings.Lines(s.play.instance.Stdout()) {
		var event foldedEvent
		if err := json.Unmarshal([]byte(line), &event); err != nil {
			return nil, fmt.Errorf("%w in %.300s", err, line)
		}
		id := [3]string{event.Rule, event.DB, event.Table}
		if tables[id] == nil {
			tables[id] = &foldedTable{rows: map[string]string{}}
		}
		tables[id].fold(event)
	}
	entries := map[string]string{}
	for _, table := range tables {
		maps.Copy(entries, table.rows)
	}
	return entries, nil
}

type foldedEvent struct {
	Rule, DB, Table, Op string
	Key                 *string
	Before, After       json.RawMessage
}

// foldedTable is one table's rows under one rule, by key.
type foldedTable struct {
	rows map[string]string
	// unmentioned has the rows that no event has named since a resync began.
	unmentioned map[string]string
}

func (t *foldedTable) fold(event foldedEvent) {
	switch event.Op {
	case "truncate":
		clear(t.rows)
	case "resync":
		t.unmentioned = maps.Clone(t.rows)
	case "resynced":
		for key := range t.unmentioned {
			delete(t.rows, key)
		}
		t.unmentioned = nil
	case "update":
		t.removeBefore(event)
	case "delete":
		if event.Key == nil {
			t.removeBefore(event)
		} else {
			delete(t.rows, *event.Key)
		}
		return
	}
	// A partial row is kept as it is, and so is wrong unless a read follows.
	if event.Key != nil {
		t.rows[*event.Key] = string(event.After)
		delete(t.unmentioned, *event.Key)
	}
}

// removeBefore finds the old row by its values, since an event has only the new key.
func (t *foldedTable) removeBefore(event foldedEvent) {
	before := jsonFields(string(event.Before))
	if event.Key != nil && agreesWith(t.rows[*event.Key], before) {
		return
	}
	maps.DeleteFunc(t.rows, func(_, row string) bool { return agreesWith(row, before) })
}

// agreesWith reports whether a row has some of the fields, and the same values in those.
func agreesWith(row string, fields map[string]json.RawMessage) bool {
	shared := false
	for name, held := range jsonFields(row) {
		if value, found := fields[name]; found {
			if shared = true; !bytes.Equal(held, value) {
				return false
			}
		}
	}
	return shared
}
