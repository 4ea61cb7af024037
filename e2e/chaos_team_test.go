package e2e

import (
	"math/rand/v2"
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/tailrace-cdc/tailrace/canal/lane"
	"github.com/tailrace-cdc/tailrace/e2e/rig"
	"github.com/tailrace-cdc/tailrace/internal/servers"
	"github.com/tailrace-cdc/tailrace/internal/servers/servertest"
)

// TestChaosInATeam is TestChaos with three instances on etcd. Its faults each take a lease to
// pass, so it has a tenth as many, and runs only when they are asked for.
func TestChaosInATeam(t *testing.T) {
	if os.Getenv("TAILRACE_FAULTS") == "" {
		t.Skip("make chaos runs this")
	}
	faults, seed := numberFromEnv(t, "TAILRACE_FAULTS", 0)/10, numberFromEnv(t, "TAILRACE_SEED", 1)
	for i, sink := range []string{"redis", "mysql"} {
		t.Run(sink, func(t *testing.T) {
			source := servers.MySQLOptions{Flavor: servers.MySQL84, GTID: i == 0}
			c := newChaos(t, source, chaosSinks[sink](t, source), rand.New(rand.NewPCG(uint64(seed), uint64(i))))
			c.team = &chaosTeam{chaos: c, etcd: servertest.Etcd(t), others: []*rig.Tailrace{rig.New(t, ""), rig.New(t, "")}}
			c.edit(c.sink.placement(movingRule))
			for _, other := range c.team.others {
				other.Start()
			}
			c.run(faults / 2)
		})
	}
}

// chaosTeam is the instances beside the one that the auditor asks.
type chaosTeam struct {
	*chaos
	etcd   *servers.Etcd
	others []*rig.Tailrace
}

func (m *chaosTeam) faults() map[string]func() {
	return map[string]func(){
		"kill the owner": func() {
			owner, _ := m.owner()
			owner.Kill()
			owner.Start()
		},
		"stop the owner": func() {
			owner, _ := m.owner()
			owner.Stop()
			owner.Start()
		},
		"freeze the owner briefly": func() { m.freeze(func(*rig.Tailrace) { m.linger() }) },
		"freeze the owner until it is replaced": func() {
			m.freeze(func(other *rig.Tailrace) { other.Wait(); m.linger() })
		},
		"kill etcd": func() {
			m.etcd.Kill()
			m.linger()
			m.must(m.etcd.Restart(m.t.Context()))
		},
		"kill etcd until the leases lapse": func() {
			_, other := m.owner()
			m.etcd.Kill()
			servertest.Eventually(m.t, "the outage to show", func() error {
				if other.Status().Sinks[0].State != lane.Retrying {
					return os.ErrNotExist
				}
				return nil
			})
			other.Run("wait", "--timeout", "3s")
			m.must(m.etcd.Restart(m.t.Context()))
		},
	}
}

func (m *chaosTeam) owner() (owner, other *rig.Tailrace) {
	all := append([]*rig.Tailrace{m.tailrace}, m.others...)
	m.tailrace.Wait()
	addr := m.tailrace.Status().Sinks[0].Instance
	i := max(0, slices.IndexFunc(all, func(each *rig.Tailrace) bool { return each.Addr == addr }))
	return all[i], all[(i+1)%len(all)]
}

func (m *chaosTeam) freeze(meanwhile func(other *rig.Tailrace)) {
	owner, other := m.owner()
	m.must(syscall.Kill(owner.Process().PID(), syscall.SIGSTOP))
	meanwhile(other)
	m.must(syscall.Kill(owner.Process().PID(), syscall.SIGCONT))
}
