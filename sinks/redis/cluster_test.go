package redis_test

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/servers"
	"github.com/tailrace-cdc/tailrace/internal/servers/servertest"
	"github.com/tailrace-cdc/tailrace/sinks"
	"github.com/tailrace-cdc/tailrace/sinks/sinktest"
)

func TestCluster(t *testing.T) {
	t.Parallel()
	cluster := servertest.RedisCluster(t, servers.RedisOptions{})
	subject := subjectOn("{cluster: "+cluster.Addrs()+"}", cluster.Nodes...)
	sinktest.Run(t, subject)
	for name, test := range map[string]func(*sinktest.Client, *servers.RedisCluster, sinktest.Subject){
		"a slot moves": slotMoves, "a marker's slot moves": markerMoves, "one master is emptied": masterEmptied,
		"keys move during a scan": keysMoveDuringScan, "a late batch is dropped": lateBatchInCluster,
	} {
		t.Run(name, func(t *testing.T) {
			subject.Reset(t)
			test(sinktest.NewClient(t, subject, sinks.Hash), cluster, subject)
		})
	}
}

func must(c *sinktest.Client, err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

// moveSlotOf moves the slot of a key to the next master.
func moveSlotOf(c *sinktest.Client, cluster *servers.RedisCluster, key string, halfway func()) {
	slot := int(cluster.Client.ClusterKeySlot(c.Context(), key).Val())
	for i, node := range cluster.Nodes {
		if node.Client().ClusterCountKeysInSlot(c.Context(), slot).Val() > 0 {
			must(c, cluster.MoveSlot(c.Context(), slot, node, cluster.Nodes[(i+1)%3], halfway))
			return
		}
	}
	c.Fatalf("no master has %s", key)
}

// putAll writes text to 20 keys with one hash tag, and to 20 with none.
func putAll(c *sinktest.Client, text string) {
	var ops []sinks.Op
	want := map[string]string{}
	for i := range 20 {
		for _, key := range []string{fmt.Sprint("{tag}:", i), fmt.Sprint("k:", i)} {
			ops, want[key] = append(ops, c.Put(key, text)), text
		}
	}
	c.Send(c.Batch(ops...))
	c.Expect(want)
}

func slotMoves(c *sinktest.Client, cluster *servers.RedisCluster, _ sinktest.Subject) {
	putAll(c, "before")
	moveSlotOf(c, cluster, "{tag}", func() {
		batch := c.Batch(c.Put("{tag}:1", "during"), c.Put("{tag}:2", "during"), c.Put("{tag}:new", "during"), c.Remove("{tag}:3"))
		c.Send(batch)
		matches, err := c.Sink.(sinks.Store).Compare(c.Context(), batch.Ops)
		if must(c, err); !slices.Equal(matches, []sinks.Match{sinks.Same, sinks.Same, sinks.Same, sinks.Absent}) {
			c.Errorf("halfway, the entries compare as %v", matches)
		}
		c.Send(c.Batch(c.Remove("{tag}:new")))
	})
	putAll(c, "after")
}

func markerMoves(c *sinktest.Client, cluster *servers.RedisCluster, subject sinktest.Subject) {
	putAll(c, "before")
	for _, halfway := range []func(){nil, func() { putAll(c, "during") }} {
		moveSlotOf(c, cluster, cluster.Nodes[0].Client().Keys(c.Context(), "tailrace:{*").Val()[0], halfway)
		putAll(c, "after")
	}
	last := c.Batch()
	c.Send(last)
	for _, node := range cluster.Nodes {
		if copies := node.Client().Keys(c.Context(), "tailrace:{*").Val(); len(copies) != 1 {
			c.Errorf("%s has the copies %q, want one", node.Addr, copies)
		}
	}
	if text, err := subject.New(c.T).(sinks.Store).Marker(c.Context(), "m"); text != last.Swap.To {
		c.Errorf("another process reads the marker as %q (%v), want %q", text, err, last.Swap.To)
	}
}

func masterEmptied(c *sinktest.Client, cluster *servers.RedisCluster, subject sinktest.Subject) {
	for _, node := range cluster.Nodes {
		subject.Reset(c.T)
		c = sinktest.NewClient(c.T, subject, sinks.Hash)
		putAll(c, "text")
		node.Client().FlushAll(c.Context())
		if _, err := c.Sink.Apply(c.Context(), c.Batch()); !errors.Is(err, sinks.ErrFenced) {
			c.Errorf("got %v, want the batch fenced", err)
		}
		if text, err := c.Sink.(sinks.Store).Marker(c.Context(), "m"); text != "" || err != nil {
			c.Errorf("the marker is %q (%v), want none", text, err)
		}
	}
}

func keysMoveDuringScan(c *sinktest.Client, cluster *servers.RedisCluster, _ sinktest.Subject) {
	// Whichever master is scanned first, one of the moves is to it.
	for range cluster.Nodes {
		putAll(c, "text")
		seen := map[string]bool{}
		for cursor, calls := "", 0; calls == 0 || cursor != ""; calls++ {
			found, next, err := c.Sink.(sinks.Store).Scan(c.Context(), sinks.Search{Keys: sinktest.Prefix("{tag}")}, cursor)
			must(c, err)
			for _, address := range found {
				seen[address.Key] = true
			}
			if cursor = next; calls == 0 {
				moveSlotOf(c, cluster, "{tag}", nil)
			}
		}
		if len(seen) != 20 {
			c.Errorf("the scan found %d of 20 keys", len(seen))
		}
	}
}

// The writer's connection is stood in for by one with its name, whose bytes are held up.
func lateBatchInCluster(c *sinktest.Client, cluster *servers.RedisCluster, subject sinktest.Subject) {
	c.Send(c.Batch(c.Put("a", "first")))
	owner, err := cluster.Client.MasterForKey(c.Context(), "a")
	must(c, err)
	if list := owner.ClientList(c.Context()).Val(); !strings.Contains(list, " name=tailrace:m ") {
		c.Fatalf("no connection is named after the marker:\n%s", list)
	}
	late, err := net.Dial("tcp", owner.Options().Addr)
	must(c, err)
	defer late.Close()
	reply := make([]byte, 16)
	fmt.Fprint(late, "CLIENT SETNAME tailrace:m\r\n")
	_, err = late.Read(reply)
	must(c, err)
	c.Sink = subject.New(c.T)
	c.Send(c.Batch(c.Put("a", "newest")))
	fmt.Fprint(late, "HSET a text late\r\n")
	if n, err := late.Read(reply); err == nil {
		c.Errorf("the late write was answered with %q", reply[:n])
	}
	c.Expect(map[string]string{"a": "newest"})
}
