package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/servers"
	"github.com/tailrace-cdc/tailrace/internal/servers/servertest"
)

type chaosMongoDB struct{ *servers.MongoDB }

func newChaosMongoDB(t *testing.T, _ servers.MySQLOptions) chaosSink {
	return chaosMongoDB{servertest.MongoDB(t)}
}

func (m chaosMongoDB) addr() string { return m.Addr }

func (chaosMongoDB) options(via string) string {
	return `{type: mongodb, url: "mongodb://` + via + `/chaos"}`
}

// placement leaves the _id to the default where that is the primary key.
func (chaosMongoDB) placement(rule chaosRule) string {
	if rule.key == "id" {
		return "into: " + rule.name
	}
	return fmt.Sprintf(`into: %s, key: "{%s}"`, rule.name, rule.key)
}

func (chaosMongoDB) layouts() []string {
	return []string{`into: moving, key: "a{id}"`, `into: moving, key: "b{id}", switch: manual`}
}

func (m chaosMongoDB) read(ctx context.Context) (chaosEntries, error) {
	collections, err := m.Documents(ctx, "chaos")
	if err != nil {
		return nil, err
	}
	held := chaosEntries{}
	for name, documents := range collections {
		for _, document := range documents {
			held[name+":"+mongoKey(document)] = chaosEntryFromJSON(mongoJSON(document))
		}
	}
	return held, nil
}

func (m chaosMongoDB) setbacks() map[string]func(context.Context) error {
	db := m.Client.Database("chaos")
	return map[string]func(context.Context) error{
		"drop a collection": func(ctx context.Context) error {
			return db.Collection(chaosRules[rand.IntN(len(chaosRules))].name).Drop(ctx)
		},
		"drop the database": func(ctx context.Context) error { return db.Drop(ctx) },
		"kill MongoDB": func(ctx context.Context) error {
			m.Kill()
			return m.Restart(ctx)
		},
	}
}
