package client

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/bradfitz/gomemcache/memcache"

	"github.com/tailrace-cdc/tailrace/internal/row"
	"github.com/tailrace-cdc/tailrace/rules/shard"
)

const (
	// maxConnections is for each server, which by default takes 1,024 from all its clients.
	maxConnections   = 16
	memcachedTimeout = 3 * time.Second
	// maxExpiry is the longest that Memcached does not take for a date.
	maxExpiry = 30 * 24 * time.Hour
)

// MemcachedServer is one of a Memcached sink's servers.
type MemcachedServer struct {
	// Address is the host and port, spelt as in the sink's URL: keys are placed by it.
	Address string
	// Weight is the shard's. The default is 1.
	Weight int
	// Dial, if it is set, makes the connections, for example with TLS.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// MemcachedStore is a Store that places keys as a Memcached sink does, with ketama.
type MemcachedStore struct {
	router *shard.Router
	pools  []*pool
}

// pool is the connections to one server. It is its client's selector, and its own address, so
// that the name is looked up for each connection.
type pool struct {
	address string
	client  *memcache.Client
	busy    chan struct{}
}

func (p *pool) PickServer(string) (net.Addr, error)   { return p, nil }
func (p *pool) Each(visit func(net.Addr) error) error { return visit(p) }
func (p *pool) Network() string                       { return "tcp" }
func (p *pool) String() string                        { return p.address }

// Memcached returns the store on a sink's servers. It connects when it is used.
func Memcached(servers ...MemcachedServer) (*MemcachedStore, error) {
	if len(servers) == 0 {
		return nil, errors.New("name at least one Memcached server")
	}
	s, layout := &MemcachedStore{}, shard.Layout{Method: shard.Ketama}
	for i, server := range servers {
		if _, _, err := net.SplitHostPort(server.Address); err != nil || server.Weight < 0 {
			return nil, fmt.Errorf("server %d needs an address like 127.0.0.1:11211, and a weight that is not negative", i)
		}
		p := &pool{address: server.Address, busy: make(chan struct{}, maxConnections)}
		p.client = memcache.NewFromSelector(p)
		p.client.DialContext, p.client.Timeout, p.client.MaxIdleConns = server.Dial, memcachedTimeout, maxConnections
		s.pools = append(s.pools, p)
		layout.Shards = append(layout.Shards, Shard{Name: fmt.Sprint("server ", i), Address: server.Address, Weight: max(server.Weight, 1)})
	}
	var err error
	if s.router, err = shard.NewRouter(layout); err != nil {
		return nil, err
	}
	return s, nil
}

// Close closes the connections that are idle.
func (s *MemcachedStore) Close() (err error) {
	for _, p := range s.pools {
		err = errors.Join(err, p.client.Close())
	}
	return err
}

// on talks to a key's server, once a connection is free.
func (s *MemcachedStore) on(ctx context.Context, key string, talk func(*memcache.Client) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if key == "" { // the library refuses the other keys that Memcached cannot take
		return memcache.ErrMalformedKey
	}
	part, _ := s.router.Part(row.StringValue(row.Text, key)) // ketama takes any value
	p := s.pools[part]
	select {
	case p.busy <- struct{}{}:
		defer func() { <-p.busy }()
		return talk(p.client)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *MemcachedStore) get(ctx context.Context, key string) (entry string, err error) {
	err = s.on(ctx, key, func(c *memcache.Client) error {
		item, err := c.Get(key)
		if err == nil {
			entry = string(item.Value)
		}
		return err
	})
	if errors.Is(err, memcache.ErrCacheMiss) {
		return "", ErrMiss
	}
	return entry, err
}

func (s *MemcachedStore) add(ctx context.Context, key, entry string, ttl time.Duration) error {
	err := s.on(ctx, key, func(c *memcache.Client) error {
		return c.Add(&memcache.Item{Key: key, Value: []byte(entry), Expiration: expiry(ttl)})
	})
	if errors.Is(err, memcache.ErrNotStored) {
		return nil
	}
	return err
}

func (s *MemcachedStore) swap(ctx context.Context, key, lease, entry string, ttl time.Duration) error {
	err := s.on(ctx, key, func(c *memcache.Client) error {
		item, err := c.Get(key)
		switch {
		case err != nil || string(item.Value) != lease:
			return err
		case item.CasID == 0:
			return errors.New("the server has no compare-and-swap; start memcached without -C")
		}
		item.Value, item.Flags, item.Expiration = []byte(entry), 0, expiry(ttl)
		return c.CompareAndSwap(item)
	})
	if errors.Is(err, memcache.ErrCacheMiss) || errors.Is(err, memcache.ErrCASConflict) {
		return nil
	}
	return err
}

// expiry rounds up, and adds a second because Memcached's clock may be about to tick. An item
// with a negative one is gone at once.
func expiry(ttl time.Duration) int32 {
	if ttl == 0 {
		return -1
	}
	return int32((min(ttl, maxExpiry-time.Second)+time.Second-1)/time.Second) + 1
}
