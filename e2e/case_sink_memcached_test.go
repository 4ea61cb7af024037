package e2e

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/tailrace-cdc/tailrace/internal/servers"
	"github.com/tailrace-cdc/tailrace/internal/servers/servertest"
)

func init() {
	caseSinks["memcached"] = func(p *casePlay) caseSink {
		server := servertest.Memcached(p.t, "-m", "2048", "-I", "128m")
		return &memcachedCaseSink{server, p.t.Context(), p.reach("sinks", server.Addr)}
	}
}

// memcachedCases are those that the sink runs in outside the whole matrix, unless a case names it.
var memcachedCases = []string{"key-changes", "schema-truncate", "value-text", "outage-connections-cut"}

// spacedKey matches an expected entry whose key Memcached cannot hold.
var spacedKey = regexp.MustCompile(`(?m)^(\d+\.\.\S+ )?[^ =\n]*:[^ =\n]* +[^ =\n][^=\n]* = `)

func (p *casePlay) suitsMemcached() bool {
	if p.script.says("sinks") {
		return true
	}
	if !wholeMatrix() {
		return p.source.primary.Flavor != servers.MariaDB && slices.Contains(memcachedCases, p.script.name())
	}
	expected, _ := os.ReadFile(filepath.Join("cases", p.script.name(), "expected.txt")) // some cases have none
	return !spacedKey.Match(expected) && !p.script.uses("redis", "plant", "restart-redis")
}

type memcachedCaseSink struct {
	*servers.Memcached
	ctx  context.Context
	addr string
}

func (s *memcachedCaseSink) section() map[string]any {
	return map[string]any{"type": "memcached", "url": "memcached://" + s.addr}
}

func (*memcachedCaseSink) adapt(map[string]any) {}

func (s *memcachedCaseSink) entries() (map[string]string, error) { return s.Entries(s.ctx) }

func (*memcachedCaseSink) text(row string) string { return row }
