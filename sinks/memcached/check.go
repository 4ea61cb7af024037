package memcached

import (
	"context"
	"fmt"

	"github.com/tailrace-cdc/tailrace/config"
	"github.com/tailrace-cdc/tailrace/sinks"
)

func (s *sink) Check(ctx context.Context, uses []sinks.Use) []config.Finding {
	var found server
	err := s.borrow(ctx, func(c *conn) (err error) {
		found, err = c.inspect(ctx)
		return err
	})
	if err != nil {
		return []config.Finding{{Level: config.Problem, Text: err.Error()}}
	}
	findings := []config.Finding{{
		Level: config.Fine, Text: fmt.Sprintf("Memcached %s at %s takes entries of up to %d bytes", found.stats["version"], s.Place(), found.itemLimit),
	}}
	if found.settings["lru_crawler"] == "no" || found.settings["dump_enabled"] == "no" {
		findings = append(findings, config.Finding{Level: config.Problem, Text: s.Place() + " does not list its keys", Fix: listingCure})
	}
	for _, use := range uses {
		if reason := keyObjection(use.Prefix); reason != "" && use.Prefix != "" {
			findings = append(findings, config.Finding{Level: config.Problem, Text: fmt.Sprintf("rule %s can write no key: %s", use.Target.Rule, reason)})
		}
	}
	if found.settings["evictions"] == "on" {
		findings = append(findings, config.Finding{
			Level: config.Note,
			Text:  "it evicts keys when it is full; from then on an entry is right or absent, and evicted rows are not copied again",
		})
	}
	return findings
}
