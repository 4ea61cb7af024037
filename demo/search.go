package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/servers"
)

//go:embed search.yaml
var searchRule string

var searchSteps = []step{
	{"Add a search index, with documents made from three tables", addSearch},
	{"A change to an embedded row reaches each document that holds it", renameBuyer},
	{"A deleted index is rebuilt", deleteIndex},
}

func tourWithSearch(ctx context.Context, s *shop) error {
	return walk(ctx, s, slices.Concat(steps, searchSteps))
}

func addSearch(ctx context.Context, s *shop) (err error) {
	if s.search, err = servers.StartOpenSearch(ctx, servers.OpenSearchOptions{}); err != nil {
		return err
	}
	s.onClose(s.search.Close)
	s.say(plain, "OpenSearch on %s, empty", s.search.Addr)
	s.say(cyan, "%s", searchRule)
	config, err := os.ReadFile(s.tailrace.config)
	if err != nil {
		return err
	}
	sink := fmt.Sprintf("\nsinks:\n  search: {type: elasticsearch, url: %q}\n", s.search.URL())
	if err := os.WriteFile(s.tailrace.config, []byte(strings.Replace(string(config), "\nsinks:\n", sink, 1)+searchRule), 0o600); err != nil {
		return err
	}
	if err := s.tailrace.process.Stop(ctx); err != nil {
		return err
	}
	if _, err := s.conn.Execute("ALTER TABLE orders ADD KEY (product_id), ADD KEY (user_id)"); err != nil {
		return err
	}
	s.typed("$", "tailrace run")
	if err := s.tailrace.start(ctx); err != nil {
		return err
	}
	s.onClose(s.tailrace.process.Kill)
	return s.showSearch(ctx, "kettle")
}

func renameBuyer(ctx context.Context, s *shop) error {
	if err := change("UPDATE users SET name = 'Ada Lovelace' WHERE id = 1")(ctx, s); err != nil {
		return err
	}
	return s.showSearch(ctx, "lovelace")
}

func deleteIndex(ctx context.Context, s *shop) error {
	const index = "/products-tailrace-1"
	s.typed("search>", "DELETE "+index)
	if err := s.search.Do(ctx, http.MethodDelete, index, nil, nil); err != nil {
		return err
	}
	return s.showSearch(ctx, "kettle")
}

// showSearch waits for Tailrace, and prints the documents that hold a word.
func (s *shop) showSearch(ctx context.Context, word string) error {
	s.typed("$", "tailrace wait")
	if _, err := s.tailrace.command(ctx, "wait"); err != nil {
		return err
	}
	path := "/products/_search?q=" + word
	s.typed("search>", "GET "+path)
	var reply struct {
		Hits struct {
			Hits []struct {
				Source json.RawMessage `json:"_source"`
			}
		}
	}
	err := s.search.Do(ctx, http.MethodGet, path, nil, &reply)
	for _, hit := range reply.Hits.Hits {
		s.say(green, "%s", string(hit.Source))
	}
	return err
}
