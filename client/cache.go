package client

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"time"
)

// cleanupTimeout bounds the end of a lease, which goes on when the caller's context has ended.
const cleanupTimeout = time.Second

var (
	// ErrAbsent means that there is no such row. A Loader returns it to have that cached.
	ErrAbsent = errors.New("no such row")
	// ErrMiss means that the cache has nothing under a key.
	ErrMiss = errors.New("not in the cache")
)

// Loader reads a value from the database. It must see every commit that Tailrace has seen: read
// the source or its primary, and not in a transaction that began before the call.
type Loader func(ctx context.Context) ([]byte, error)

// Store is the servers of a cache: Redis or Memcached.
type Store interface {
	// get fails with ErrMiss if there is no such key.
	get(ctx context.Context, key string) (string, error)
	// add sets a key, unless it exists.
	add(ctx context.Context, key, entry string, ttl time.Duration) error
	// swap sets a key if it still holds the lease, in one step. A ttl of 0 deletes it instead.
	swap(ctx context.Context, key, lease, entry string, ttl time.Duration) error
}

// Options tunes a Cache. A field that is not above zero takes its default.
type Options struct {
	// TTL is how long a loaded value stays, with up to a tenth more at random. The default is an hour.
	TTL time.Duration
	// AbsentTTL is how long it is remembered that there is no row. The default is 10 s.
	AbsentTTL time.Duration
	// Lease is how long a load may take and still be stored, and so how long a loader that
	// has died holds up the others. The default is 5 s.
	Lease time.Duration
	// OnError is told of trouble that fails no call: a value that was loaded but could not be
	// stored, or a filter that could not be read. The default logs it with slog.
	OnError func(error)
}

// Cache reads keys, and fills those that are missing. It is safe for concurrent use.
type Cache struct {
	store   Store
	options Options
	flights flights
}

// NewCache returns a cache. Several, with different options, may share a store.
func NewCache(store Store, options Options) *Cache {
	for field, standard := range map[*time.Duration]time.Duration{&options.TTL: time.Hour, &options.AbsentTTL: 10 * time.Second, &options.Lease: 5 * time.Second} {
		if *field <= 0 {
			*field = standard
		}
	}
	if options.OnError == nil {
		options.OnError = func(err error) { slog.Warn("tailrace client", "error", err) }
	}
	return &Cache{store: store, options: options}
}

// Get reads a key and never fills it, as suits one that a rule writes. It fails with ErrMiss, or
// with ErrAbsent for a tombstone.
func (c *Cache) Get(ctx context.Context, key string) ([]byte, error) {
	switch entry, err := c.store.get(ctx, key); {
	case err != nil:
		return nil, err
	case isLease(entry):
		return nil, ErrMiss
	default:
		return decode(entry)
	}
}

// Fetch returns a key's value, or ErrAbsent. If the key is missing, one caller among all
// processes loads it while the others wait. The value is never from a load that began before an
// invalidation which came before the call.
//
// If the cache cannot be reached Fetch fails, and does not send its callers to the database.
func (c *Cache) Fetch(ctx context.Context, key string, load Loader) ([]byte, error) {
	w := waiter{Cache: c, key: key, load: load}
	for {
		entry, err := c.store.get(ctx, key)
		var f *flight
		switch {
		case errors.Is(err, ErrMiss):
			f, err = c.fill(ctx, key, load)
		case err != nil:
		case isLease(entry):
			f, err = w.await(ctx, entry)
		default:
			return decode(entry)
		}
		switch {
		case err != nil:
			return nil, err
		case f != nil && f.err != nil:
			return nil, f.err
		case f != nil && f.loaded:
			return decode(f.entry)
		}
	}
}

// FetchFiltered is Fetch, except that a missing key whose member is not in the filter is
// ErrAbsent at once, with no load and no entry.
func (c *Cache) FetchFiltered(ctx context.Context, key string, filter *Filter, member string, load Loader) ([]byte, error) {
	if value, err := c.Get(ctx, key); !errors.Is(err, ErrMiss) {
		return value, err
	}
	if maybe, err := filter.MayHold(ctx, member); err != nil {
		c.options.OnError(err)
	} else if !maybe {
		return nil, ErrAbsent
	}
	return c.Fetch(ctx, key, load)
}

// fill tries for a missing key's lease, and loads if it gets it. Otherwise it returns no flight.
func (c *Cache) fill(ctx context.Context, key string, load Loader) (*flight, error) {
	lease, began := leasePrefix+newToken(), time.Now()
	// The flight is there before anybody can see its lease.
	f, _ := c.flights.join(flightID{lease, true})
	defer c.flights.land(f)
	entry, ttl := "", time.Duration(0)
	held, err := c.claim(ctx, key, lease, c.options.Lease)
	if err == nil && held != lease {
		return nil, nil
	}
	defer func() { // also after a panic, or a claim whose answer was lost
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
		defer cancel()
		if err := c.store.swap(ctx, key, lease, entry, ttl); err != nil && ttl > 0 {
			c.options.OnError(fmt.Errorf("a value was loaded but not cached: %w", err))
			_ = c.store.swap(ctx, key, lease, "", 0) // or else the lease expires
		}
	}()
	if err != nil {
		return nil, err
	}
	if err = f.load(ctx, load); err == nil && time.Since(began) < c.options.Lease {
		if entry, ttl = f.entry, c.options.TTL+rand.N(c.options.TTL/10+1); entry == absent {
			ttl = c.options.AbsentTTL
		}
	}
	return f, err
}

// claim sets a key unless it exists, and returns what it holds then, or "" if it has gone again.
// It does not go by the answer to add, which a library's retry may have sent twice.
func (c *Cache) claim(ctx context.Context, key, entry string, ttl time.Duration) (string, error) {
	if err := c.store.add(ctx, key, entry, ttl); err != nil {
		return "", err
	}
	held, err := c.store.get(ctx, key)
	if errors.Is(err, ErrMiss) {
		return "", nil
	}
	return held, err
}
