package elasticsearch_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/row"
	"github.com/tailrace-cdc/tailrace/internal/servers/servertest"
	"github.com/tailrace-cdc/tailrace/sinks"
	"github.com/tailrace-cdc/tailrace/sinks/sinktest"
)

func TestDocumentFollowsItsRouting(t *testing.T) {
	for _, shards := range []int{1, 3} {
		c := newClient(t)
		c.Target.Settings = fmt.Appendf(nil, `{"number_of_shards":%d}`, shards)
		put := func(routing int) sinks.Op { return moved(c.Put("a", "x"), sinktest.Container, fmt.Sprint(routing)) }
		c.Send(c.Batch(put(0)))
		for routing := range 5 {
			remove := moved(c.Remove("a"), sinktest.Container, fmt.Sprint(routing))
			batch := c.Batch(put(routing+1), remove)
			c.Send(batch)
			// A later round of the batch may have the Remove alone.
			again := batch
			again.Ops = batch.Ops[1:]
			c.Send(again)
			if hits := search(t, `{"match_all":{}}`); len(hits) != 1 || hits[0].Routing != fmt.Sprint(routing+1) {
				t.Fatalf("%d shards hold %v", shards, hits)
			}
			if got, err := c.store().Compare(t.Context(), batch.Ops); err != nil || !slices.Equal(got, []sinks.Match{sinks.Same, sinks.Absent}) {
				t.Fatalf("they compare as %v (%v)", got, err)
			}
		}
	}
}

func TestRefusalsLeaveTheRest(t *testing.T) {
	c := newClient(t)
	c.Send(c.Batch(c.Put("a", "1")))
	long := strings.Repeat("é", 257)
	ops := []sinks.Op{
		c.document("b", text("n", row.Text, "many")), c.Put("", ""), c.Put(long, ""), moved(c.Put("c", ""), "*", ""), c.Put("huge", strings.Repeat("x", 2<<20)),
		c.Remove(long + "x"), moved(c.Remove("a"), "*", ""), moved(c.Remove("a"), "absent", ""),
	}
	want := map[string]string{"a": "1"}
	for _, id := range []string{"d", "e", "f"} {
		want[id] = strings.Repeat("x ", 200_000)
		ops = append(ops, c.Put(id, want[id]))
	}
	reasons := []string{"failed to parse field [n]", "empty", "514 bytes", "index name", "more than the server takes"}
	failures := c.apply(c.Batch(ops...))
	if len(failures) != len(reasons) {
		t.Fatalf("the failures are %v", failures)
	}
	for i, failure := range failures {
		if expectContains(t, failure.Reason, reasons[i]); failure.Temporary || failure.Index != i {
			t.Errorf("got %v, want a refusal", failure)
		}
	}
	c.Expect(want)
}

func TestUnwritableIndexIsNeitherLossNorRefusal(t *testing.T) {
	c := newClient(t)
	c.Send(c.Batch(c.Put("a", "old"), c.Put("b", "old")))
	for _, outage := range [][2][2]string{
		{{"POST /things/_close"}, {"POST /things/_open"}},
		{{"PUT /things/_settings", `{"index.blocks.write":true}`}, {"PUT /things/_settings", `{"index.blocks.write":null}`}},
		// This is what a full disk does. Each item gets a 429.
		{{"PUT /things/_settings", `{"index.blocks.read_only_allow_delete":true}`}, {"PUT /things/_settings", `{"index.blocks.read_only_allow_delete":null}`}},
	} {
		do(t, outage[0][0], outage[0][1])
		batch := c.Batch(c.Put("a", outage[0][1]), c.Remove("b"))
		if failures := c.apply(batch); len(failures) != 2 || !failures[0].Temporary || !failures[1].Temporary {
			t.Errorf("after %s the failures are %v", outage[0], failures)
		}
		c.expectMarker(batch.Swap.To)
		do(t, outage[1][0], outage[1][1])
		c.Send(batch)
		c.Expect(map[string]string{"a": outage[0][1]})
	}
}

func TestDeletedIndexIsReportedAsLost(t *testing.T) {
	for name, next := range map[string]func(client) sinks.Batch{
		"idle":   func(c client) sinks.Batch { return c.Batch() },
		"put":    func(c client) sinks.Batch { return c.Batch(c.Put("b", "")) },
		"remove": func(c client) sinks.Batch { b := c.Batch(c.Remove("a")); b.Awaited = true; return b },
	} {
		t.Run(name, func(t *testing.T) {
			c := newClient(t)
			c.Send(c.Batch(c.Put("a", "1")))
			do(t, "DELETE /things-tailrace-1", "")
			c.expectFenced(next(c))
			rebuild := c.Batch(c.Put("a", "2"))
			rebuild.Swap.From, _ = c.store().Marker(t.Context(), "m")
			c.expectFenced(rebuild)
			if rebuild.Swap.Lost, _ = c.store().Lost(t.Context(), "m"); !slices.Equal(rebuild.Swap.Lost, []string{"things"}) {
				t.Fatalf("the lost ones are %q", rebuild.Swap.Lost)
			}
			c.Send(rebuild)
			c.Send(c.Batch())
			c.Expect(map[string]string{"a": "2"})
			expectContains(t, do(t, "GET /things", ""), `"things-tailrace-1"`, `"date_detection":false`, `"gc_deletes":"5m"`)
		})
	}
}

func TestAwaitedBatchShowsEarlierWrites(t *testing.T) {
	c := newClient(t)
	c.Target.Settings = []byte(`{"refresh_interval":-1}`)
	c.Send(c.Batch(c.Put("a", "1")))
	c.Sink = subject(at(server.URL())).New(t)
	awaited := c.Batch()
	awaited.Awaited = true
	c.Send(awaited)
	expectContains(t, do(t, "GET /things/_count", ""), `"count":1`)
}

func TestRestartIsNotLoss(t *testing.T) {
	c := newClient(t)
	c.Send(c.Batch(c.Put("a", "1")))
	batch := c.Batch(c.Put("b", "2"))
	server.Kill()
	restarted := make(chan error, 1)
	go func() { restarted <- server.Restart(t.Context()) }()
	servertest.Eventually(t, "the marker", func() error {
		marker, err := c.store().Marker(t.Context(), "m")
		if err == nil && marker != batch.Swap.From {
			t.Errorf("while the node starts, the marker is %q", marker)
		}
		return err
	})
	if err := <-restarted; err != nil {
		t.Fatal(err)
	}
	c.Send(batch)
	c.Expect(map[string]string{"a": "1", "b": "2"})
}
