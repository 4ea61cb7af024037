package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/servers"
	"github.com/tailrace-cdc/tailrace/internal/servers/servertest"
)

type chaosSearch struct{ *servers.OpenSearch }

func newChaosSearch(t *testing.T, _ servers.MySQLOptions) chaosSink {
	return chaosSearch{servertest.OpenSearch(t, servers.OpenSearchOptions{})}
}

func (s chaosSearch) addr() string { return s.Addr }

func (chaosSearch) options(via string) string {
	return `{type: elasticsearch, url: "http://` + via + `"}`
}

// placement routes users by a column that changes, over two shards.
func (chaosSearch) placement(rule chaosRule) string {
	fields := fmt.Sprintf(`into: chaos-%s, key: "{%s}"`, rule.name, rule.key)
	if rule.name == "user" {
		fields += ", routing: email, settings: {number_of_shards: 2}"
	}
	return fields
}

func (chaosSearch) layouts() []string {
	return []string{`into: chaos-moving, key: "{id}", settings: {number_of_shards: 2}`, `into: chaos-moving, key: "b{id}", switch: manual`}
}

func (s chaosSearch) read(ctx context.Context) (chaosEntries, error) {
	documents, err := searchAll(ctx, s.OpenSearch, "chaos-*")
	if err != nil {
		return nil, err
	}
	held := chaosEntries{}
	for _, d := range documents {
		addOlder(held, d.alias()[len("chaos-"):]+":"+d.ID, chaosEntryFromJSON(string(d.Source)))
	}
	return held, nil
}

func (s chaosSearch) setbacks() map[string]func(context.Context) error {
	do := func(ctx context.Context, method, path string) error {
		return s.Do(ctx, method, path, nil, new(json.RawMessage))
	}
	return map[string]func(context.Context) error{
		"delete an index": func(ctx context.Context) error {
			return do(ctx, http.MethodDelete, "/chaos-"+chaosRules[rand.IntN(len(chaosRules))].name+"-*")
		},
		"close the indexes": func(ctx context.Context) error {
			err := do(ctx, http.MethodPost, "/chaos-*/_close")
			time.Sleep(rand.N(300 * time.Millisecond)) // the writes that will be held up
			return errors.Join(err, do(ctx, http.MethodPost, "/chaos-*/_open"))
		},
		"kill OpenSearch": func(ctx context.Context) error {
			s.Kill()
			return s.Restart(ctx)
		},
	}
}
