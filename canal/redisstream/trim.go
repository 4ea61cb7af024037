package redisstream

import (
	"context"
	"errors"
	"slices"

	goredis "github.com/redis/go-redis/v9"

	"github.com/tailrace-cdc/tailrace/canal/source"
)

// Trim implements source.Buffer. The application's own consumer groups count as readers too.
func (s *Source) Trim(ctx context.Context, readers []source.Reader) (err error) {
	passed := map[string][]position{}
	for _, reader := range readers {
		saved := parseResume(reader.Resume)
		for _, f := range s.wanted(reader.Filter) {
			passed[f.stream] = append(passed[f.stream], saved[f.stream])
		}
	}
	s.trimming.Lock()
	defer s.trimming.Unlock()
	var client goredis.UniversalClient
	for stream, positions := range passed {
		slowest := slices.MinFunc(positions, func(a, b position) int { return a.Last.compare(b.Last) })
		if slowest.Last == s.trimmed[stream] {
			continue
		}
		if client == nil {
			client = s.server.Connect()
			defer client.Close()
		}
		slowest.Stream = stream
		through, failure := trim(ctx, client, slowest)
		s.trimmed[stream], err = through, errors.Join(err, failure)
	}
	return s.explain(err)
}

// trim returns the last entry that it has made sure is gone.
func trim(ctx context.Context, client goredis.UniversalClient, passed position) (through id, err error) {
	// A stream that is not the one which was read may have other entries under the same ids.
	if p, err := readPage(ctx, client, passed, 0); p.gap != "" || err != nil {
		return id{}, err
	}
	keep := id{passed.Last.Time, passed.Last.Sequence + 1}
	groups, err := client.XInfoGroups(ctx, passed.Stream).Result()
	for i := 0; i < len(groups) && err == nil; i++ {
		unread := idOf(groups[i].LastDeliveredID)
		if unread.Sequence++; groups[i].Pending > 0 {
			var pending *goredis.XPending
			if pending, err = client.XPending(ctx, passed.Stream, groups[i].Name).Result(); err == nil {
				unread = idOf(pending.Lower)
			}
		}
		keep = slices.MinFunc([]id{keep, unread}, id.compare)
	}
	if err == nil {
		err = client.XTrimMinID(ctx, passed.Stream, keep.String()).Err()
	}
	if err != nil || keep.compare(passed.Last) <= 0 {
		return id{}, err
	}
	return passed.Last, nil
}
