package sharded_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/servers"
	"github.com/tailrace-cdc/tailrace/internal/servers/servertest"
	"github.com/tailrace-cdc/tailrace/sinks"
	"github.com/tailrace-cdc/tailrace/sinks/redis"
	"github.com/tailrace-cdc/tailrace/sinks/sharded"
	"github.com/tailrace-cdc/tailrace/sinks/sinktest"
)

// cluster is the shards a and b, and a client that writes to both.
type cluster struct {
	*sinktest.Client
	servers map[string]*servers.Redis
}

func newCluster(t *testing.T) *cluster {
	c := &cluster{servers: map[string]*servers.Redis{"a": servertest.Redis(t, servers.RedisOptions{}), "b": servertest.Redis(t, servers.RedisOptions{})}}
	c.Client = sinktest.NewClient(t, c.subject("a"), sinks.String)
	c.restart()
	return c
}

func (c *cluster) subject(shard string) sinktest.Subject {
	return sinktest.Subject{Driver: redis.Driver, Options: fmt.Sprintf("{url: %q}", c.servers[shard].URL())}
}

func (c *cluster) restart() {
	c.Sink = sharded.New([]sharded.Shard{{Name: "a", Store: c.subject("a").New(c.T).(sinks.Store)}, {Name: "b", Store: c.subject("b").New(c.T).(sinks.Store)}})
}

func (c *cluster) put(shard, key string) sinks.Op {
	op := c.Put(key, "")
	op.Shard = shard
	return op
}

// unsaved returns a batch that no checkpoint rests on.
func (c *cluster) unsaved(op sinks.Op) sinks.Batch {
	batch := c.Batch(op)
	batch.Checkpointed = false
	return batch
}

func (c *cluster) expectCopies(want ...string) string {
	c.Helper()
	marker, err := c.Sink.(sinks.Store).Marker(c.Context(), "m")
	if err != nil || marker != sinks.JoinCopies(want) {
		c.Fatalf("the marker is %q (%v), want %q", marker, err, want)
	}
	return marker
}

func TestAnIdleShardIsSparedUntilACheckpoint(t *testing.T) {
	c := newCluster(t)
	c.Send(c.Batch())
	c.Send(c.unsaved(c.put("a", "k")))
	c.Send(sinks.Batch{Swap: sinks.Swap{Name: sinks.ClaimsMarker, To: "{}"}})
	c.expectCopies("++", "+")
	c.Send(c.Batch(c.put("a", "k")))
	c.expectCopies("+++", "+++")
}

func TestTakeoverFencesEveryShard(t *testing.T) {
	c := newCluster(t)
	c.Send(c.Batch())
	c.Send(c.unsaved(c.put("b", "k")))
	old := c.Sink
	c.restart()
	c.Send(sinks.Batch{Swap: sinks.Swap{Name: "m", From: c.expectCopies("+", "++"), To: "taken"}})
	if _, err := old.Apply(t.Context(), c.Batch(c.put("a", "late"))); !errors.Is(err, sinks.ErrFenced) {
		t.Errorf("got %v, want the batch fenced", err)
	}
}

func TestABatchIsFinishedOnceItsShardIsBack(t *testing.T) {
	c := newCluster(t)
	c.Send(c.Batch())
	c.servers["b"].Client().Save(t.Context())
	c.servers["b"].Kill()
	batch := c.Batch(c.put("a", "one"), c.put("b", "tailrace:refused"), c.put("b", "two"))
	if _, err := c.Sink.Apply(t.Context(), batch); err == nil || !strings.HasPrefix(err.Error(), "shard b: ") {
		t.Fatalf("got %v, want the shard named", err)
	}
	if err := c.servers["b"].Restart(t.Context()); err != nil {
		t.Fatal(err)
	}
	if failures, err := c.Sink.Apply(t.Context(), batch); err != nil || len(failures) != 1 || failures[0].Index != 1 {
		t.Fatalf("got %v and %v, want the second operation refused", failures, err)
	}
	var all []sinks.Address
	for cursor, more := "", true; more; more = cursor != "" {
		found, next, err := c.Sink.(sinks.Store).Scan(t.Context(), sinks.Search{Keys: sinktest.Prefix("")}, cursor)
		if all, cursor = append(all, found...), next; err != nil {
			t.Fatal(err)
		}
	}
	if got := fmt.Sprint(all); got != "[{a one} {b two}]" {
		t.Errorf("a scan finds %s", got)
	}
}
