package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"gopkg.in/yaml.v3"

	"github.com/tailrace-cdc/tailrace/internal/servers"
)

// caseCluster is shared by all cases, since it takes seconds to start. Each has indexes of its own.
var caseCluster struct {
	once   sync.Once
	server *servers.OpenSearch
	err    error
	users  atomic.Int64
}

func closeCaseCluster() {
	if caseCluster.server != nil {
		caseCluster.server.Close()
	}
	caseCluster.once, caseCluster.server = sync.Once{}, nil
}

func init() {
	caseSinks["elasticsearch"] = func(p *casePlay) caseSink {
		c := &caseCluster
		c.once.Do(func() {
			c.server, c.err = servers.StartOpenSearch(context.Background(), servers.OpenSearchOptions{HeapMiB: 1024})
		})
		p.must(c.err)
		s := &searchCaseSink{t: p.t, server: c.server, addr: p.reach("sinks", c.server.Addr), prefix: fmt.Sprintf("case%d-", c.users.Add(1))}
		p.t.Cleanup(func() { _ = s.deleteIndexes(context.Background()) })
		return s
	}
	caseDirectives["delete-indexes"] = func(p *casePlay, _ string) error {
		return p.sinks["elasticsearch"].(*searchCaseSink).deleteIndexes(p.t.Context())
	}
}

type searchCaseSink struct {
	t            *testing.T
	server       *servers.OpenSearch
	addr, prefix string
}

func (s *searchCaseSink) deleteIndexes(ctx context.Context) error {
	return s.server.Do(ctx, http.MethodDelete, "/"+s.prefix+"*", nil, new(json.RawMessage))
}

func (s *searchCaseSink) section() map[string]any {
	return map[string]any{"type": "elasticsearch", "url": "http://" + s.addr}
}

// adapt gives each rule an index. A rule's own into is added to that, after a dot.
func (s *searchCaseSink) adapt(rule map[string]any) {
	into := s.prefix + strings.ToLower(rule["name"].(string))
	if own, ok := rule["into"].(*yaml.Node); ok {
		into += "." + own.Value
	}
	rule["into"] = into
}

// entries has a document under its id, after the rule's own into and a slash if there is one.
func (s *searchCaseSink) entries() (map[string]string, error) {
	documents, err := searchAll(s.t.Context(), s.server, s.prefix+"*")
	entries := map[string]string{}
	for _, d := range documents {
		key := d.ID
		if _, own, ok := strings.Cut(d.alias(), "."); ok {
			key = own + "/" + key
		}
		entries[key] += string(d.Source) // so that a second copy shows
	}
	return entries, err
}

func (*searchCaseSink) text(row string) string { return row }
