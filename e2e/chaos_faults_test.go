package e2e

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/servers"
	"github.com/tailrace-cdc/tailrace/internal/servers/servertest"
)

const (
	// A long silence outlasts Tailrace's timeouts. It is rare, since it takes as long as ten other faults.
	longSilence      = 11 * time.Second
	longSilenceEvery = 60
)

// inflict deals faults from a shuffled deck, so that a short run has every kind too. Half
// of them strike while Tailrace is still recovering from the one before.
func (c *chaos) inflict(ctx context.Context, count int) {
	faults := c.faults(ctx)
	var deck []string
	for len(c.history) < count && ctx.Err() == nil {
		if len(deck) == 0 {
			deck = slices.Sorted(maps.Keys(faults))
			c.random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		}
		c.linger()
		if n := len(c.history) + 1; n%longSilenceEvery == 0 {
			c.record("long silence")
			silence([]*servers.Proxy{c.sourceLink, c.sinkLink}[n/longSilenceEvery%2], func() { time.Sleep(longSilence) })
		} else {
			c.record(deck[0])
			faults[deck[0]]()
			deck = deck[1:]
		}
		if c.random.IntN(2) == 0 || len(c.history) == count {
			c.awaitRecovery(ctx)
		}
	}
}

func (c *chaos) faults(ctx context.Context) map[string]func() {
	faults := map[string]func(){
		"kill Tailrace":       func() { c.killTailrace(func() {}) },
		"kill Tailrace, slow": func() { c.killTailrace(c.linger) },
		"kill MySQL":          c.killMySQL,
		"cut the source":      c.sourceLink.Cut,
		"cut the sink":        c.sinkLink.Cut,
		"silence the source":  func() { silence(c.sourceLink, c.linger) },
		"silence the sink":    func() { silence(c.sinkLink, c.linger) },
		"lose a batch":        func() { silence(c.sinkLink, func() { c.linger(); c.sinkLink.Cut() }) },
		"edit a rule":         func() { c.edit(c.anyLayout()); c.tailrace.Run("reload") },
		"edit while down":     func() { c.killTailrace(func() { c.edit(c.anyLayout()) }) },
		"switch and prune": func() {
			// Either may fail, since other faults are under way.
			c.tailrace.Run("switch", movingRule.name, "--timeout", "2s")
			c.tailrace.Run("prune", "--yes")
		},
		// What the dead process sent lands while the next one starts.
		"land a batch late": func() { silence(c.sinkLink, func() { c.linger(); c.killTailrace(func() {}) }) },
	}
	for name, setback := range c.sink.setbacks() {
		faults[name] = func() {
			defer c.auditor.excuse()()
			c.must(setback(context.WithoutCancel(ctx)))
		}
	}
	if c.team != nil {
		maps.Copy(faults, c.team.faults())
	}
	return faults
}

func (c *chaos) edit(placement string) {
	config := c.config(placement)
	if c.team != nil {
		config += "state: etcd://" + c.team.etcd.Addr + "\n"
		for _, other := range c.team.others {
			other.Configure(config)
		}
	}
	c.tailrace.Configure(config)
}

func (c *chaos) anyLayout() string {
	layouts := append(c.sink.layouts(), c.sink.placement(movingRule))
	return layouts[c.random.IntN(len(layouts))]
}

func (c *chaos) record(fault string) {
	c.history = append(c.history, time.Now().Format("15:04:05.000 ")+fault)
}

// linger lets writes pile up. How long is part of the fault, and nothing depends on it.
func (c *chaos) linger() { time.Sleep(time.Duration(c.random.IntN(300)) * time.Millisecond) }

func silence(link *servers.Proxy, meanwhile func()) {
	link.Silence()
	defer link.Restore()
	meanwhile()
}

func (c *chaos) killTailrace(meanwhile func()) {
	c.mustBeRunning()
	c.tailrace.Kill()
	meanwhile()
	c.tailrace.Start()
}

func (c *chaos) killMySQL() {
	c.workload.fragile.Lock()
	c.mysql.Kill()
	c.workload.fragile.Unlock()
	c.must(c.mysql.Restart(c.t.Context()))
}

func (c *chaos) mustBeRunning() {
	select {
	case <-c.tailrace.Process().Exited():
		c.t.Fatal("Tailrace has exited by itself")
	default:
	}
}

func (c *chaos) awaitRecovery(ctx context.Context) {
	// The first wait to end may have begun before the fault.
	enough, began := c.auditor.waits.Load()+2, time.Now()
	defer func() {
		if took := time.Since(began); took > 5*time.Second {
			c.t.Logf("it took %s to recover from %q; the last refusal was %v",
				took.Round(time.Second), c.history[max(0, len(c.history)-3):], c.auditor.lastRefusal.Load())
		}
	}()
	servertest.Eventually(c.t, "recovery", func() error {
		if c.mustBeRunning(); c.auditor.waits.Load() < enough && ctx.Err() == nil {
			return fmt.Errorf("no wait has succeeded; the last said: %s", c.auditor.lastRefusal.Load())
		}
		return nil
	})
}
