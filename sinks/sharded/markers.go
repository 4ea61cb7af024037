package sharded

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/sinks"
)

// Each shard has its own copy of a marker. That of a lane's marker starts with the shard's
// name and a tab. So a URL that leads to another shard's data shows as a lost marker, and
// two that lead to the same data can never both be written.

func (s *shard) label(marker string) string {
	if marker == sinks.ClaimsMarker {
		return ""
	}
	return s.Name + "\t"
}

// stored returns a copy as the shard keeps it. One that has a label has another shard's.
func (s *shard) stored(marker, text string) string {
	if text == "" || strings.Contains(text, "\t") {
		return text
	}
	return s.label(marker) + text
}

func (s *store) Marker(ctx context.Context, name string) (string, error) {
	copies := make([]string, len(s.shards))
	err := s.onEach(func(i int, on *shard) error {
		text, err := on.Marker(ctx, name)
		if own, labelled := strings.CutPrefix(text, on.label(name)); labelled {
			text = own
		} else if text != "" && !strings.Contains(text, "\t") {
			text += "\t" // from when the sink had no shards; JSON may end so
		}
		copies[i] = text
		return err
	})
	return sinks.JoinCopies(copies), err
}

// marker is one as the last swap that succeeded left it, and as each shard holds it. A shard
// is behind if it has been spared batches, and ahead after a batch that failed elsewhere.
type marker struct {
	text   string
	copies []string
}

// splitSwap returns each shard's own swap.
func (s *store) splitSwap(swap sinks.Swap) (*marker, []sinks.Swap) {
	m := s.markers[swap.Name]
	if m == nil || m.text != swap.From {
		m = &marker{text: swap.From}
		from := sinks.Copies(swap.From)
		for i, on := range s.shards {
			m.copies = append(m.copies, strings.TrimSuffix(on.stored(swap.Name, from[i%len(from)]), "\t"))
		}
		s.markers[swap.Name] = m
	}
	swaps := make([]sinks.Swap, len(s.shards))
	for i, on := range s.shards {
		swaps[i] = sinks.Swap{Name: swap.Name, From: m.copies[i], To: on.stored(swap.Name, swap.To), Lost: swap.Lost}
	}
	return m, swaps
}

// findTwins returns an error if one shard holds what was just written to another.
func (s *store) findTwins(ctx context.Context, marker string, swaps []sinks.Swap) error {
	for i, on := range s.shards {
		text, _ := on.Marker(ctx, marker) // trouble with it shows on the next try
		j := slices.IndexFunc(swaps, func(swap sinks.Swap) bool { return swap.To == text })
		if j >= 0 && text != swaps[i].To {
			return fmt.Errorf("shards %s and %s are the same database; give each its own", s.shards[min(i, j)].Name, s.shards[max(i, j)].Name)
		}
	}
	return nil
}

func (s *store) Lost(ctx context.Context, marker string) ([]string, error) {
	lost := make([][]string, len(s.shards))
	err := s.onEach(func(i int, on *shard) (err error) {
		lost[i], err = on.Lost(ctx, marker)
		return err
	})
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lost...)))), err
}
