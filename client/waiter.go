package client

import (
	"cmp"
	"context"
	"errors"
	"time"
)

const (
	// patience is how many leases a caller sees come to nothing before it loads without one.
	// Otherwise it might never get a key that changes faster than it loads.
	patience = 3
	// The pause between two looks at another's lease doubles, from and to these.
	firstPause, lastPause = time.Millisecond, 50 * time.Millisecond
)

// waiter is one call of Fetch, while others hold the lease.
type waiter struct {
	*Cache
	key  string
	load Loader
	// lease is the last that it has seen, and leases counts them.
	lease  string
	leases int
	// overdue is a load that outlasted a lease which it saw. The result will do all the same.
	overdue *flight
}

// await sits out a lease that the caller has just seen, along with the others in this process
// who have. It returns a flight that has landed, or nil.
func (w *waiter) await(ctx context.Context, lease string) (*flight, error) {
	if lease != w.lease {
		w.lease, w.leases = lease, w.leases+1
	}
	f := w.flights.find(flightID{lease, true})
	if f == nil || time.Since(f.began) >= w.options.Lease {
		var first bool
		if f, first = w.flights.join(flightID{lease, f == nil && w.leases > patience}); first {
			defer w.flights.land(f)
			if f.id.loads {
				return f, f.load(ctx, w.load)
			}
			return nil, w.watch(ctx)
		}
	}
	var expired <-chan time.Time
	if f.id.loads {
		expired = time.After(w.options.Lease - time.Since(f.began))
	}
	earliest := cmp.Or(w.overdue, f)
	select {
	case <-f.done:
		return f, nil
	case <-earliest.done:
		w.overdue = nil
		return earliest, nil
	case <-expired:
		w.overdue = earliest
		return nil, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// watch returns once the key no longer holds the lease.
func (w *waiter) watch(ctx context.Context) error {
	for pause := firstPause; ; pause = min(2*pause, lastPause) {
		if err := sleep(ctx, pause); err != nil {
			return err
		}
		switch entry, err := w.store.get(ctx, w.key); {
		case err != nil && !errors.Is(err, ErrMiss):
			return err
		case entry != w.lease:
			return nil
		}
	}
}
