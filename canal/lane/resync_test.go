package lane

import (
	"strings"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/rules"
	"github.com/tailrace-cdc/tailrace/sinks"
)

func (r remedy) String() string {
	var words []string
	for i, set := range []bool{r.copy, r.present, r.enclosed, r.sweep, r.rewrite, r.gap} {
		if set {
			words = append(words, []string{"copy", "present", "enclosed", "sweep", "rewrite", "gap"}[i])
		}
	}
	return strings.Join(words, " ")
}

func TestRemedies(t *testing.T) {
	needs := []need{
		{copy: true},                                            // a column is added
		{sweep: true},                                           // TRUNCATE
		{copy: true, sweep: true, cause: missed},                // the log is purged
		{copy: true, sweep: true, cause: asked},                 // the rule is edited
		{copy: true, sweep: true, cause: asked, everyRow: true}, // tailrace backfill
	}
	entries, events := &sinks.Target{Shape: sinks.String}, &sinks.Target{Shape: sinks.Events}
	for kind, c := range map[string]struct {
		rule rules.Rule
		want []string
	}{
		"complete": {rules.Rule{Target: entries, Backfill: true}, []string{"copy", "sweep", "copy sweep", "copy sweep", "copy sweep"}},
		"ttl": {
			rules.Rule{Target: &sinks.Target{TTL: time.Hour}, Backfill: true},
			[]string{"sweep rewrite", "sweep", "sweep rewrite", "sweep rewrite", "copy sweep"},
		},
		"archive":              {rules.Rule{Target: entries, Backfill: true, IgnoreDeletes: true}, []string{"copy", "", "copy gap", "copy", "copy"}},
		"archive from now":     {rules.Rule{Target: entries, IgnoreDeletes: true}, []string{"copy present", "", "copy present gap", "copy present", "copy"}},
		"keep":                 {rules.Rule{Target: entries, Backfill: true, Existing: rules.Keep}, []string{"copy", "gap", "copy gap", "copy", "copy"}},
		"events":               {rules.Rule{Target: events, Backfill: true}, []string{"copy", "copy enclosed", "copy enclosed", "copy", "copy"}},
		"events from now":      {rules.Rule{Target: events}, []string{"copy", "copy enclosed", "copy enclosed", "", "copy"}},
		"events of an archive": {rules.Rule{Target: events, Backfill: true, IgnoreDeletes: true}, []string{"copy", "", "copy", "copy", "copy"}},
	} {
		for i, n := range needs {
			if got := remedyFor(&c.rule, n).String(); got != c.want[i] {
				t.Errorf("%s, %+v: got %q, want %q", kind, n, got, c.want[i])
			}
		}
	}
}
