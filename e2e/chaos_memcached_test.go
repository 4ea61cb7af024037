package e2e

import (
	"context"
	"fmt"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/servers"
	"github.com/tailrace-cdc/tailrace/internal/servers/servertest"
)

type chaosMemcached struct{ *servers.Memcached }

func newChaosMemcached(t *testing.T, _ servers.MySQLOptions) chaosSink {
	return chaosMemcached{servertest.Memcached(t)}
}

func (m chaosMemcached) addr() string { return m.Addr }

func (chaosMemcached) options(via string) string {
	return `{type: memcached, url: "memcached://` + via + `"}`
}

func (chaosMemcached) placement(rule chaosRule) string {
	return fmt.Sprintf(`key: "%s:{%s}"`, rule.name, rule.key)
}

func (chaosMemcached) layouts() []string { return chaosRedis{}.layouts() }

func (m chaosMemcached) read(ctx context.Context) (chaosEntries, error) {
	entries, err := m.Entries(ctx)
	if err != nil {
		return nil, err
	}
	held := chaosEntries{}
	for key, text := range entries {
		held[key] = chaosEntryFromJSON(text)
	}
	return held, nil
}

func (m chaosMemcached) setbacks() map[string]func(context.Context) error {
	return map[string]func(context.Context) error{
		"flush Memcached": func(ctx context.Context) error {
			_, err := m.Ask(ctx, "flush_all")
			return err
		},
		"kill Memcached": func(ctx context.Context) error {
			m.Kill()
			return m.Restart(ctx)
		},
	}
}
