// Package backoff spaces out retries.
package backoff

import (
	"context"
	"math/rand/v2"
	"time"
)

const shortest, longest = 20 * time.Millisecond, 2 * time.Second

// Delay returns how long to wait after the given number of failures in a row, from 1.
func Delay(failures int) time.Duration {
	delay := min(longest, shortest<<min(failures-1, 10))
	return delay - rand.N(delay/4)
}

// Sleep waits for a duration, or returns the context's error.
func Sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
