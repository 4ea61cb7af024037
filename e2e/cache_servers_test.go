package e2e

import (
	"fmt"
	"net"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/tailrace-cdc/tailrace/internal/servers"
	"github.com/tailrace-cdc/tailrace/internal/servers/servertest"
)

func allShapesOnRedis(s *shop) { allShapesOn(s, s.redis) }

func allShapesOnValkey(s *shop) {
	allShapesOn(s, servertest.Redis(s.t, servers.RedisOptions{Valkey: true}))
	s.expect(0, "check", `Valkey \d`)
}

func allShapesOn(s *shop, server *servers.Redis) {
	f := newForum(s, server.Client(), fmt.Sprintf("{type: redis, url: %q}", server.URL()))
	f.step("the backfill", func() {})
	f.step("changes", func() { f.write(300) })
	f.step("a replay", func() {
		f.underWrites(func() {
			for range 3 {
				f.Wait()
				f.Kill()
				f.Start()
			}
		})
	})
	f.step("minimal images", func() {
		f.exec("SET binlog_row_image = MINIMAL")
		f.write(100)
		f.exec("SET binlog_row_image = FULL")
	})
	f.step("a cascade", func() { f.exec("DELETE FROM topics WHERE id < 3", "INSERT INTO topics (id) VALUES (0), (1), (2)") })
	f.step("a write in statement format", func() {
		f.exec("SET binlog_format = STATEMENT", "UPDATE posts SET topic = topic DIV 2, body = CONCAT(body, 'x'), tag = 'e' WHERE id % 3 = 0", "SET binlog_format = ROW")
	})
	f.step("an emptied cache", func() { f.underWrites(func() { server.Client().FlushAll(s.t.Context()); f.Wait() }) })
	f.step("a lost state", func() {
		f.Stop()
		f.write(100)
		f.loseState()
		f.Start()
	})
	f.step("a truncate", func() { f.exec("TRUNCATE posts"); f.write(40) })
	f.underWrites(func() { f.expect(0, "verify") })
}

func clusterUnderLoad(s *shop) {
	ctx := s.t.Context()
	cluster := servertest.RedisCluster(s.t, servers.RedisOptions{})
	first, second := cluster.Nodes[0], cluster.Nodes[1]
	f := newForum(s, cluster.Client, fmt.Sprintf("{type: redis, cluster: [%q]}", second.Addr))
	f.expect(0, "check", "on 3 masters")
	f.step("changes", func() { f.write(300) })
	f.step("slots that migrate", func() {
		f.underWrites(func() {
			for _, key := range []string{"{tags}", "board", "log", "seen", "newest", "latest:1", "bodies:1", "tailrace:claims"} {
				slot := int(cluster.Client.ClusterKeySlot(ctx, key).Val())
				from := slot * 3 / 16384
				f.must(cluster.MoveSlot(ctx, slot, cluster.Nodes[from], cluster.Nodes[(from+1)%3], func() { f.Wait() }))
			}
		})
	})
	if log := f.Log(); strings.Contains(log, "retrying") || strings.Count(log, "resyncing") != strings.Count(log, "the rule is new") {
		s.t.Fatalf("the migration was no smooth one:\n%s", log)
	}
	replica, err := cluster.AddReplica(ctx, first)
	f.must(err)
	f.step("a failover that loses writes", func() {
		f.cutOff(first, replica)
		first.Kill()
		f.must(replica.Client().Do(ctx, "cluster", "failover", "takeover").Err())
		for _, node := range cluster.Nodes[1:] {
			f.must(node.AwaitAnswer(ctx, strings.Replace(replica.Addr, ":", " ", 1), "cluster", "slots"))
		}
		f.cache = redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{second.Addr}})
		s.t.Cleanup(func() { f.cache.Close() })
	})
	f.match(f.Log(), "lost its latest writes")
	f.step("an emptied master", func() { f.underWrites(func() { second.Client().FlushAll(ctx); f.Wait() }) })
	f.underWrites(func() { f.expect(0, "verify") })
	if health := f.Status().Sinks[0].Health; len(health) != 3 {
		s.t.Errorf("the health is %+v, want that of 3 masters", health)
	}
}

// cutOff has a master take writes, and acknowledge them, that its replica never gets.
func (f *forum) cutOff(master, replica *servers.Redis) {
	ctx := f.t.Context()
	f.Wait()
	master.Client().Set(ctx, "tailrace:{3560}sync", "", 0) // in slot 0
	f.must(replica.AwaitAnswer(ctx, "tailrace:{3560}sync", "keys", "tailrace:*"))
	f.must(replica.Client().ConfigSet(ctx, "masterauth", "wrong").Err())
	f.must(replica.Client().ConfigSet(ctx, "masteruser", "nobody").Err())
	f.must(master.Client().ClientKillByFilter(ctx, "type", "replica").Err())
	f.write(200)
	f.Wait()
}

func sentinelFailover(s *shop) {
	ctx := s.t.Context()
	master := servertest.Redis(s.t, servers.RedisOptions{Args: []string{"--repl-diskless-sync-delay", "0"}})
	host, port, _ := net.SplitHostPort(master.Addr)
	replica := servertest.Redis(s.t, servers.RedisOptions{Args: []string{"--replicaof", host, port}})
	s.must(replica.AwaitAnswer(ctx, "master_link_status:up", "info", "replication"))
	sentinel := servertest.Redis(s.t, servers.RedisOptions{
		Sentinel: fmt.Sprintf("sentinel monitor main %s %s 1\n", host, port), Args: []string{"--requirepass", "p@ss"},
	})
	f := newForum(s, master.Client(), fmt.Sprintf(`{type: redis, sentinel: {master: main, addrs: [%q], password: "p@ss"}}`, sentinel.Addr))
	f.expect(0, "check", "master=main takes writes")
	f.step("a failover that loses writes", func() {
		f.cutOff(master, replica)
		if f.cache = replica.Client(); fmt.Sprint(f.held()) == fmt.Sprint(expectedOf(f.posts())) {
			s.t.Fatal("the replica has lost nothing")
		}
		// The old master lives on, and would take writes for ever.
		f.must(sentinel.AwaitAnswer(ctx, "OK", "sentinel", "failover", "main"))
		f.must(replica.AwaitAnswer(ctx, "role:master", "info", "replication"))
		servertest.Eventually(s.t, "the loss to be noticed", func() error {
			if !strings.Contains(f.Log(), "lost its latest writes") {
				return fmt.Errorf("the log is:\n%s", f.Log())
			}
			return nil
		})
	})
	f.step("changes", func() { f.write(50) })
	f.expect(0, "verify")
}
