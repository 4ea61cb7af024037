package client_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/client"
	"github.com/tailrace-cdc/tailrace/internal/servers/servertest"
)

const (
	counters   = 20
	racedRules = `
sinks:
  redis: {type: redis, url: %q}
  memcached: {type: memcached, shards: [{url: %q}, {url: %q}]}
rules:
  - {name: redis-plain, table: app.counters, sink: redis, key: "plain:{id}", as: invalidate, again_after: 20ms}
  - {name: redis-safe, table: app.counters, sink: redis, key: "safe:{id}", as: invalidate, again_after: 20ms}
  - {name: redis-version, table: app.counters, sink: redis, key: "version:{id}", as: version}
  - {name: memcached-plain, table: app.counters, sink: memcached, key: "plain:{id}", as: invalidate, again_after: 20ms}
  - {name: memcached-safe, table: app.counters, sink: memcached, key: "safe:{id}", as: invalidate, again_after: 20ms}
  - {name: memcached-version, table: app.counters, sink: memcached, key: "version:{id}", as: version}
`
)

// pattern is a way to read a counter through a cache.
type pattern struct {
	name    string
	isPlain bool
	// readers are those that race. The first is safe for concurrent use.
	readers []func(ctx context.Context, id int, load client.Loader) ([]byte, error)
	// stalled counts the readers that have loaded a row, and are held up before they store it.
	stalled atomic.Int64
}

func patterns(t *testing.T, b backend) []*pattern {
	plain, safe, versioned := &pattern{name: b.name + ", plain", isPlain: true}, &pattern{name: b.name + ", Fetch"}, &pattern{name: b.name + ", FetchVersioned"}
	// The lease is long, so that it is not its expiry that keeps an old value out.
	shared := client.NewCache(b.store, client.Options{Lease: patience})
	for _, c := range []func() fetcher{
		func() fetcher { return shared }, func() fetcher { return shared }, func() fetcher { return b.cache() }, func() fetcher { return startPHP(t, b) },
	} {
		plain.readers = append(plain.readers, func(ctx context.Context, id int, load client.Loader) ([]byte, error) {
			if entry, found := b.get(fmt.Sprint("plain:", id)); found {
				return []byte(entry), nil
			}
			value, err := load(ctx)
			b.set(fmt.Sprint("plain:", id), string(value))
			return value, err
		})
		one, other := c(), c()
		safe.readers = append(safe.readers, func(ctx context.Context, id int, load client.Loader) ([]byte, error) {
			return one.Fetch(ctx, fmt.Sprint("safe:", id), load)
		})
		versioned.readers = append(versioned.readers, func(ctx context.Context, id int, load client.Loader) ([]byte, error) {
			return other.FetchVersioned(ctx, fmt.Sprint("version:", id), fmt.Sprint("page:", id), load)
		})
	}
	return []*pattern{plain, safe, versioned}
}

// testRace has readers in Go and PHP race a writer. At the end those that are loading stall, as
// in a long pause of their process, until Tailrace has sent its last delete.
func (s site) testRace(t *testing.T) {
	must(0, s.mysql.Exec("CREATE TABLE app.counters (id INT PRIMARY KEY, n INT NOT NULL)"))
	r := s.start(t, fmt.Sprintf(racedRules, redisServer.URL(), memcacheds[0].URL(), memcacheds[1].URL()))
	for id := range counters {
		r.sql(fmt.Sprintf("INSERT INTO app.counters VALUES (%d, 0)", id))
	}
	ctx, all := t.Context(), append(patterns(t, redisBackend()), patterns(t, memcachedBackend(t))...)
	counter := func(id int) client.Loader {
		return gives(r.sql(fmt.Sprint("SELECT n FROM app.counters WHERE id = ", id))[0][0])
	}

	var stalling, ended atomic.Bool
	var readers sync.WaitGroup
	resume := make(chan struct{})
	end := sync.OnceFunc(func() { ended.Store(true); close(resume); readers.Wait() })
	for _, p := range all {
		for _, read := range p.readers {
			conn := servertest.Connect(t, s.mysql)
			readers.Go(func() {
				for !ended.Load() {
					id := rand.N(counters)
					_, err := read(ctx, id, func(context.Context) ([]byte, error) {
						n := servertest.Rows(t, conn, fmt.Sprint("SELECT n FROM app.counters WHERE id = ", id))[0][0]
						if time.Sleep(rand.N(3 * time.Millisecond)); stalling.Load() {
							p.stalled.Add(1)
							<-resume
						}
						return []byte(n), nil
					})
					expect(t, err, nil)
					time.Sleep(time.Millisecond) // leaves the servers some processor time
				}
			})
		}
	}
	defer end()
	// stale counts the keys that a pattern gives an old value for.
	stale := func(p *pattern) (keys int) {
		for id := range counters {
			want := counter(id)
			if show(p.readers[0](ctx, id, want)) != show(want(ctx)) {
				keys++
			}
		}
		return keys
	}

	for round := 1; round <= 30; round++ {
		r.sql("UPDATE app.counters SET n = " + strconv.Itoa(round))
		if round%3 > 0 {
			continue
		}
		expect(t, r.Wait(ctx), nil)
		for _, p := range all {
			if !p.isPlain && stale(p) > 0 {
				t.Errorf("%s gives an old value after Wait", p.name)
			}
		}
	}
	stalling.Store(true)
	r.sql("UPDATE app.counters SET n = n + 1")
	servertest.Eventually(t, "readers to stall", func() error {
		for _, p := range all {
			if p.stalled.Load() == 0 {
				return errors.New(p.name)
			}
		}
		return nil
	})
	r.sql("UPDATE app.counters SET n = n + 1")
	expect(t, r.process.Stop(ctx), nil)
	r.command("run", "--once") // ends after the second deletes
	end()
	for _, p := range all {
		keys := stale(p)
		if t.Logf("%s: %d of %d keys are stale", p.name, keys, counters); p.isPlain != (keys > 0) {
			t.Fail()
		}
	}
}

// testSlowCommit has MySQL log a transaction and then hold it back from readers, as it does while
// it waits for a semi-synchronous replica. An invalidation in that time would be spent on the old row.
func (s site) testSlowCommit(t *testing.T) {
	must(0, s.mysql.Exec("CREATE TABLE app.slow (id INT PRIMARY KEY, n INT NOT NULL)", "INSERT INTO app.slow VALUES (1, 0)"))
	r := s.start(t, fmt.Sprintf(`
sinks: {cache: {type: redis, url: %q}}
rules:
  - {name: row, table: app.slow, sink: cache, key: "slow:{id}", as: invalidate}
  - {name: pages, table: app.slow, sink: cache, key: "slow-version:{id}", as: version}`, redisServer.URL()))
	must(0, s.mysql.Exec("INSTALL PLUGIN rpl_semi_sync_source SONAME 'semisync_source.so'", "SET GLOBAL rpl_semi_sync_source_timeout = 500, rpl_semi_sync_source_enabled = ON"))
	ctx, cache := t.Context(), redisBackend().cache()
	load := func(context.Context) ([]byte, error) { return []byte(r.sql("SELECT n FROM app.slow")[0][0]), nil }
	read := func() string {
		return show(cache.Fetch(ctx, "slow:1", load)) + " " + show(cache.FetchVersioned(ctx, "slow-version:1", "slow-page", load))
	}
	expect(t, read(), "0 0")
	committed := make(chan error, 1)
	go func() { committed <- s.mysql.Exec("UPDATE app.slow SET n = 1") }()
	for len(committed) == 0 {
		read()
	}
	expect(t, errors.Join(<-committed, r.Wait(ctx)), nil)
	expect(t, read(), "1 1")
}
