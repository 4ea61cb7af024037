package mysql

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/tailrace-cdc/tailrace/internal/backoff"
)

const (
	defaultBusyThreads = 32
	// While the server is busy, reads rest this many times as long as they work. They
	// never stop, or a server that is always busy would never converge.
	busyRest = 9
	busyPoll = time.Second
)

// throttle paces the table reads of all lanes together.
type throttle struct {
	// limiter is nil without max_read_rate. busyThreads is 0 if reads never back off.
	limiter     *rate.Limiter
	busyThreads int

	mu       sync.Mutex
	busy     bool
	polled   time.Time
	restTill time.Time
}

// limit keeps a chunk small enough for a capped rate to be even.
func (t *throttle) limit(rows int) int {
	if t.limiter == nil {
		return rows
	}
	return min(rows, t.limiter.Burst())
}

// wait returns when the next read may start.
func (t *throttle) wait(ctx context.Context, srv *server) error {
	t.mu.Lock()
	rest, due := time.Until(t.restTill), t.busyThreads > 0 && time.Since(t.polled) >= busyPoll
	if due {
		t.polled = time.Now()
	}
	t.mu.Unlock()
	if due {
		busy, err := srv.busyThreads(ctx)
		if err != nil {
			return err
		}
		t.mu.Lock()
		t.busy = busy > t.busyThreads
		t.mu.Unlock()
	}
	if rest <= 0 {
		return nil
	}
	return backoff.Sleep(ctx, rest)
}

// spent accounts for a read.
func (t *throttle) spent(rows int, took time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var rest time.Duration
	if t.limiter != nil {
		rest = t.limiter.ReserveN(time.Now(), t.limit(rows)).Delay()
	}
	if t.busy {
		rest = max(rest, busyRest*min(took, time.Second))
	}
	if till := time.Now().Add(rest); till.After(t.restTill) {
		t.restTill = till
	}
}

func (s *server) busyThreads(ctx context.Context) (int, error) {
	running, err := s.Value(ctx, "SHOW GLOBAL STATUS LIKE 'Threads_running'")
	return int(number(running)), err
}
