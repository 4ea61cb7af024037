package elasticsearch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"github.com/tailrace-cdc/tailrace/sinks"
)

const pageSize = 2000

// cursor is a place in a scan, which takes the containers in the order of their names.
type cursor struct {
	Container string `json:"container"`
	// Scroll is empty at the start of the container. Page counts the pages that it has given.
	Scroll string `json:"scroll,omitempty"`
	Page   int    `json:"page,omitempty"`
}

func (c cursor) String() string {
	encoded, _ := json.Marshal(c) // it has only strings and numbers
	return string(encoded)
}

type page struct {
	Scroll   string      `json:"_scroll_id"`
	TimedOut bool        `json:"timed_out"`
	Shards   shardReport `json:"_shards"`
	Hits     struct {
		Hits []struct {
			ID      string `json:"_id"`
			Routing string `json:"_routing"`
		}
	}
}

var pageFilter = []string{"_scroll_id", "timed_out", "_shards", "hits.hits._id", "hits.hits._routing"}

func (p *page) err() error {
	switch {
	case p.Shards.Failed > 0:
		return p.Shards.err()
	case p.Shards.Total == 0:
		return errForeignAnswer
	case p.TimedOut || p.Shards.Successful < p.Shards.Total:
		return errors.New("not every shard answered")
	}
	return nil
}

func (s *sink) Scan(ctx context.Context, wanted sinks.Search, from string) (keys []sinks.Address, next string, err error) {
	var at cursor
	_ = json.Unmarshal([]byte(from), &at) // anything else is the start
	keys, next, err = s.scan(ctx, wanted, at)
	return keys, next, s.explain(err)
}

func (s *sink) scan(ctx context.Context, wanted sinks.Search, at cursor) (keys []sinks.Address, next string, err error) {
	p, err := s.continueScroll(ctx, at)
	if p == nil && err == nil {
		var first *container
		if first, err = s.cluster.firstContainer(ctx, wanted, at.Container); first == nil {
			return nil, "", err
		}
		at = cursor{Container: first.name}
		p, err = s.cluster.openScroll(ctx, first.index)
	}
	if err == nil {
		err = p.err()
	}
	if err != nil {
		s.cluster.clearScrolls(ctx, p.Scroll)
		return nil, "", fmt.Errorf("list the documents of %s: %w", at.Container, err)
	}
	for _, hit := range p.Hits.Hits {
		if key := sinks.DocumentAddress(at.Container, hit.Routing, hit.ID); strings.HasPrefix(key.Key, wanted.Prefix()) {
			keys = append(keys, key)
		}
	}
	if len(p.Hits.Hits) == pageSize {
		at.Scroll, at.Page = p.Scroll, at.Page+1
		s.scrolls.keep(at)
		return keys, at.String(), nil
	}
	s.cluster.clearScrolls(ctx, p.Scroll)
	following, err := s.cluster.firstContainer(ctx, wanted, at.Container+"\x00")
	if following == nil {
		return keys, "", err
	}
	return keys, cursor{Container: following.name}.String(), nil
}

// continueScroll returns the page at the cursor, or nil if its container must be started
// again. A scroll gives each page once, whoever asks and whether or not the answer arrives.
func (s *sink) continueScroll(ctx context.Context, at cursor) (*page, error) {
	if !s.scrolls.take(at) {
		s.cluster.clearScrolls(ctx, at.Scroll)
		return nil, nil
	}
	p := &page{Scroll: at.Scroll}
	body := jsonBody(object{"scroll_id": at.Scroll, "scroll": fmt.Sprintf("%dms", scrollLife.Milliseconds())})
	err := s.cluster.call(ctx, esapi.ScrollRequest{Body: body, FilterPath: pageFilter}, p)
	if hasStatus(err, http.StatusNotFound) {
		return nil, nil
	}
	return p, err
}

func (c *cluster) openScroll(ctx context.Context, index string) (*page, error) {
	p := &page{}
	if err := c.refresh(ctx, index); err != nil {
		return p, err
	}
	return p, c.call(ctx, esapi.SearchRequest{
		Index: inPath(index), Scroll: scrollLife, AllowPartialSearchResults: new(false), FilterPath: pageFilter,
		Body: jsonBody(object{"size": pageSize, "sort": []string{"_doc"}, "_source": false}),
	}, p)
}

// firstContainer returns the wanted container with the least name that is not below from, or nil.
func (c *cluster) firstContainer(ctx context.Context, wanted sinks.Search, from string) (*container, error) {
	prefix, _, whole := strings.Cut(wanted.Prefix(), "\x00")
	switch {
	case whole && prefix >= from && checkName(prefix) == nil:
		return c.find(ctx, prefix)
	case whole:
		return nil, nil
	case checkName(prefix+"x") != nil || !strings.Contains(prefix, sinks.GenerationEnd) && strings.HasPrefix(prefix, "g"):
		prefix = "" // it may be the start of a generation
	}
	prefix = parseName(prefix).public
	found, err := c.lookUp(ctx, prefix+"*")
	if err != nil {
		return nil, err
	}
	written, err := c.writtenContainers(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range found.names() {
		if name < from || checkName(name) != nil || !sinks.MayBeIn(wanted, name) {
			continue
		}
		// What cannot be written to holds nothing of a rule's.
		if candidate, _ := found.container(name); candidate != nil && (wanted.Foreign || written[name] || candidate.isOurs()) {
			return candidate, nil
		}
	}
	return nil, nil
}

// names lists what could be containers, in order. A reader's own alias for an index of
// ours is left out: a sweep through it would take that index's documents for strays.
func (c catalog) names() (names []string) {
	for index, described := range c {
		if n, ours := nameOf(index); ours {
			names = append(names, n.container())
			continue
		}
		names = append(names, index)
		for alias := range described.Aliases {
			names = append(names, strings.TrimSuffix(alias, name{}.ownAlias()))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
