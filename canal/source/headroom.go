package source

import (
	"context"
	"encoding/json"
	"time"
)

// Expiring is a Source that purges its log whether or not anybody has read it.
type Expiring interface {
	// Headroom says how safe a Mark.Resume is from that. It is nil if there is no telling.
	Headroom(ctx context.Context, resume json.RawMessage) (*Headroom, error)
}

// Headroom is how close a place in the log is to being purged.
type Headroom struct {
	// Purged is set if it has been.
	Purged bool `json:"purged,omitempty"`
	// OlderFiles counts the log's files that have to go before the place's own.
	OlderFiles int `json:"older_files"`
	// RetentionSeconds is how long the server keeps a file that it has finished, or 0 if it sets no time.
	RetentionSeconds float64 `json:"retention_seconds"`
	// Finished is when the server finished the place's file, or zero while it writes to that.
	Finished time.Time `json:"finished,omitzero"`
}

// SecondsLeft returns the time until the server may purge the place. ok is false if it sets no time.
func (h *Headroom) SecondsLeft() (seconds float64, ok bool) {
	switch {
	case h.Purged:
		return 0, true
	case h.Finished.IsZero():
		return h.RetentionSeconds, h.RetentionSeconds > 0
	}
	return max(0, h.RetentionSeconds-time.Since(h.Finished).Truncate(time.Second).Seconds()), h.RetentionSeconds > 0
}
