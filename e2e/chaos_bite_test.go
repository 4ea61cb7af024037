package e2e

import "testing"

// The chaos test proves nothing unless its checks can fail.
func TestTheChaosChecksBite(t *testing.T) {
	row := func(version, owner string) chaosEntry { return chaosEntry{"version": version, "owner": owner} }
	before := &chaosSnapshot{entries: chaosEntries{"steady": row("5", "a"), "busy": row("6", "a")}, version: 9}
	later := &chaosSnapshot{entries: chaosEntries{"steady": row("5", "a"), "busy": row("12", "a")}, version: 12}
	for name, test := range map[string]struct {
		held chaosEntries
		kept bool
	}{
		"as at the wait":   {before.entries, true},
		"newer":            {chaosEntries{"steady": row("5", "a"), "new": row("10", "a")}, true},
		"older":            {chaosEntries{"steady": row("5", "a"), "busy": row("4", "a")}, false},
		"missing":          {chaosEntries{}, false},
		"a missed cascade": {chaosEntries{"steady": row("5", "b")}, false},
		"brought back":     {chaosEntries{"steady": row("5", "a"), "deleted": row("9", "a")}, false},
	} {
		if err := before.mustBeKept(test.held, later); (err == nil) != test.kept {
			t.Errorf("%s: %v", name, err)
		}
		if later.entries.mustEqual(test.held) == nil {
			t.Errorf("%s passes for the final state", name)
		}
	}
}
