package elasticsearch

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/elastic/go-elasticsearch/v8/esapi"
)

const (
	// scrollLife is how long the server keeps a scroll between two pages.
	scrollLife   = 5 * time.Minute
	clearTimeout = 2 * time.Second
)

// scrolls knows where each of this process's open scrolls stands.
type scrolls struct {
	mu sync.Mutex
	// expiry has the one cursor from which each scroll can go on.
	expiry map[cursor]time.Time
}

func (s *scrolls) keep(at cursor) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.expiry == nil {
		s.expiry = map[cursor]time.Time{}
	}
	now := time.Now()
	maps.DeleteFunc(s.expiry, func(_ cursor, expiry time.Time) bool { return expiry.Before(now) })
	s.expiry[at] = now.Add(scrollLife)
}

// take reports whether the cursor's scroll stands at its page, and gives that page away.
func (s *scrolls) take(at cursor) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, open := s.expiry[at]
	maps.DeleteFunc(s.expiry, func(other cursor, _ time.Time) bool { return other.Scroll == at.Scroll })
	return open
}

func (s *scrolls) takeAll() (ids []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for at := range s.expiry {
		ids = append(ids, at.Scroll)
	}
	clear(s.expiry)
	return ids
}

// clearScrolls frees scrolls on the server. If that fails, they expire.
func (c *cluster) clearScrolls(ctx context.Context, ids ...string) {
	if ids = slices.DeleteFunc(ids, func(id string) bool { return id == "" }); len(ids) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, clearTimeout)
	defer cancel()
	_ = c.call(ctx, esapi.ClearScrollRequest{Body: jsonBody(object{"scroll_id": ids})}, nil)
}
