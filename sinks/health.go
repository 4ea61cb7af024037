package sinks

import "context"

// Cache is a Store whose servers can say how they are doing.
type Cache interface {
	// Health has one for each server. It may be called from any goroutine.
	Health(ctx context.Context) []Health
}

// Health is how one server of a cache is doing. Its counts are since the server started.
type Health struct {
	Server string `json:"server"`
	// Error says why the server did not answer. Then the rest is zero.
	Error  string `json:"error,omitempty"`
	Hits   int64  `json:"hits"`
	Misses int64  `json:"misses"`
	// HitRate is from 0 to 1, or nil if nothing has been read.
	HitRate *float64 `json:"hit_rate"`
	// MemoryLimit is 0 if there is none.
	MemoryBytes int64 `json:"memory_bytes"`
	MemoryLimit int64 `json:"memory_limit_bytes"`
	Evictions   int64 `json:"evictions"`
	Connections int64 `json:"connections"`
	// SlowCommands is nil if the server does not say.
	SlowCommands *int64 `json:"slow_commands"`
	// LatencySeconds is the round trip of one command that does nothing.
	LatencySeconds float64 `json:"latency_seconds"`
}

// CountReads sets the hits, the misses and their rate.
func (h *Health) CountReads(hits, misses int64) {
	if h.Hits, h.Misses = max(0, hits), max(0, misses); h.Hits+h.Misses > 0 {
		h.HitRate = new(float64(h.Hits) / float64(h.Hits+h.Misses))
	}
}
