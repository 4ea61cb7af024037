package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/servers"
)

// document is one hit of a search.
type document struct {
	Index  string          `json:"_index"`
	ID     string          `json:"_id"`
	Source json.RawMessage `json:"_source"`
}

// alias returns the name that readers know the document's index by.
func (d document) alias() string {
	name, _, _ := strings.Cut(d.Index, "-tailrace-")
	return name
}

// searchAll returns what a search finds in the indexes that match a pattern. It does not
// refresh them: after a wait there is no need.
func searchAll(ctx context.Context, server *servers.OpenSearch, indexes string) (all []document, err error) {
	path, body := "/"+indexes+"/_search?scroll=1m&allow_partial_search_results=false", `{"size":10000,"sort":"_doc"}`
	for {
		var reply struct {
			Scroll string               `json:"_scroll_id"`
			Shards struct{ Failed int } `json:"_shards"`
			Hits   struct{ Hits []document }
		}
		if err := server.Do(ctx, http.MethodPost, path, []byte(body), &reply); err != nil || reply.Shards.Failed > 0 {
			return nil, fmt.Errorf("searching %s, with %d failed shards: %w", indexes, reply.Shards.Failed, err)
		}
		if all = append(all, reply.Hits.Hits...); len(reply.Hits.Hits) < 10000 {
			if reply.Scroll != "" {
				_ = server.Do(ctx, http.MethodDelete, "/_search/scroll/"+reply.Scroll, nil, new(json.RawMessage)) // it expires anyway
			}
			return all, nil
		}
		path, body = "/_search/scroll", fmt.Sprintf(`{"scroll":"1m","scroll_id":%q}`, reply.Scroll)
	}
}
