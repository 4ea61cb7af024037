package redisstream

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	goredis "github.com/redis/go-redis/v9"

	"github.com/tailrace-cdc/tailrace/canal/source"
	"github.com/tailrace-cdc/tailrace/internal/row"
)

// id is that of an entry. The zero id is before all others.
type id struct {
	Time     uint64 `json:"ms"`
	Sequence uint64 `json:"seq"`
}

func parseID(text string) (parsed id, ok bool) {
	first, second, _ := strings.Cut(text, "-")
	var errTime, errSequence error
	parsed.Time, errTime = strconv.ParseUint(first, 10, 64)
	parsed.Sequence, errSequence = strconv.ParseUint(second, 10, 64)
	return parsed, errTime == nil && errSequence == nil
}

// idOf is for what Redis has given.
func idOf(text string) id {
	parsed, _ := parseID(text)
	return parsed
}

func (i id) String() string { return fmt.Sprint(i.Time, "-", i.Sequence) }

func (i id) compare(other id) int {
	return cmp.Or(cmp.Compare(i.Time, other.Time), cmp.Compare(i.Sequence, other.Sequence))
}

// position is how far one stream has been read. Checkpoints store it, so the tags must not change.
type position struct {
	Stream string `json:"stream"`
	Last   id     `json:"last"`
	// Count is how many entries the stream had ever been given by Last. Deleted is the latest
	// that had been deleted from its middle when reading began.
	Count   int64 `json:"count"`
	Deleted id    `json:"deleted,omitzero"`
	// Lost has the last gaps that were passed over.
	Lost []loss `json:"lost,omitempty"`
	// Table serves while the sink that has the definition is down.
	Table row.Declaration `json:"table"`
}

// past returns the position from which all that a stream holds now is read. After a gap that
// repeats some entries, in their order, since there is no telling which of them are new.
func (p position) past(info *goredis.XInfoStream) position {
	p.Count, p.Deleted = info.EntriesAdded-info.Length, idOf(info.MaxDeletedEntryID)
	if p.Last = (id{}); info.Length == 0 {
		p.Last = idOf(info.LastGeneratedID)
	}
	return p
}

// loss is the entries between two ids. Before is zero until one has been read after them.
type loss struct {
	After  id `json:"after"`
	Before id `json:"before,omitzero"`
}

func (l loss) has(entry id) bool {
	return entry.compare(l.After) > 0 && (l.Before == id{} || entry.compare(l.Before) < 0)
}

// noteLoss notes that entries after the last one read are gone.
func (p *position) noteLoss() {
	const most = 16
	if n := len(p.Lost); n == 0 || p.Lost[n-1].Before != (id{}) {
		p.Lost = append(slices.Clone(p.Lost[max(0, n+1-most):]), loss{After: p.Last})
	}
}

// endLoss ends the last loss at the first of some entries that is past it, and reports whether there is one.
func (p *position) endLoss(entries []source.EntryText) bool {
	n := len(p.Lost)
	if n == 0 || p.Lost[n-1].Before != (id{}) {
		return false
	}
	for _, e := range entries {
		if at := idOf(e.Name()[len(p.Stream)+1:]); at.compare(p.Lost[n-1].After) > 0 && at.compare(p.Deleted) > 0 {
			p.Lost = append(slices.Clone(p.Lost[:n-1]), loss{p.Lost[n-1].After, at})
			return true
		}
	}
	return false
}

// gap says why the entries that follow the position may not all be in the stream, or is empty.
// holdsLast says whether the last one that was read is still there.
func (p position) gap(info *goredis.XInfoStream, holdsLast bool) string {
	removed, deleted := info.EntriesAdded-info.Length, idOf(info.MaxDeletedEntryID)
	allReadAreGone := info.Length == 0 || idOf(info.FirstEntry.ID).compare(p.Last) > 0
	switch {
	case deleted.compare(p.Last) > 0 && deleted != p.Deleted:
		return fmt.Sprintf("somebody deleted the entry %s of the stream %s before it was stored", deleted, p.Stream)
	case removed > p.Count:
		return fmt.Sprintf("somebody trimmed %d entries off the stream %s before they were stored", removed-p.Count, p.Stream)
	case idOf(info.LastGeneratedID).compare(p.Last) < 0, allReadAreGone && removed < p.Count, !allReadAreGone && !holdsLast && deleted != p.Last:
		return fmt.Sprintf("the stream %s was deleted, or Redis has lost data, so entries after %s may be lost", p.Stream, p.Last)
	}
	return ""
}

// mark is a position in each of a session's streams.
//
// Those have no common order. So an offset counts the calls of Head whose entries have all been passed.
type mark struct {
	positions []position
	heads     uint64
	time      uint32
}

func (m *mark) Offset() source.Offset { return source.Offset{Byte: m.heads} }

// resumed is what a checkpoint holds.
type resumed struct {
	Streams []position `json:"streams"`
}

func (m *mark) Resume() json.RawMessage {
	encoded, _ := json.Marshal(resumed{m.positions}) // they have only strings and numbers
	return encoded
}

// parseResume returns the positions by stream. What another kind of source has saved has none.
func parseResume(saved json.RawMessage) map[string]position {
	var r resumed
	_ = json.Unmarshal(saved, &r)
	positions := map[string]position{}
	for _, p := range r.Streams {
		positions[p.Stream] = p
	}
	return positions
}

// Witness is empty: an entry that a sink has seen is safe, whatever becomes of Redis.
func (*mark) Witness() string { return "" }

func (m *mark) Time() uint32 { return m.time }

func (m *mark) String() string {
	names := make([]string, len(m.positions))
	for i, p := range m.positions {
		names[i] = p.Stream + "/" + p.Last.String()
	}
	return strings.Join(names, ", ")
}
