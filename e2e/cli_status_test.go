package e2e

import (
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/canal"
	"github.com/tailrace-cdc/tailrace/canal/lane"
	"github.com/tailrace-cdc/tailrace/e2e/rig"
	"github.com/tailrace-cdc/tailrace/internal/servers"
	"github.com/tailrace-cdc/tailrace/internal/servers/servertest"
)

func TestStatus(t *testing.T) {
	inShops(t, servers.MySQLOptions{}, map[string]func(*shop){
		"a capped backfill":           statusOfACappedBackfill,
		"a busy source":               statusOfABusySource,
		"the source goes away":        statusWhileTheSourceIsAway,
		"the source is not there yet": statusBeforeTheSourceIsThere,
		"one sink goes away":          statusWhileOneSinkIsAway,
		"once gives up":               statusOnceGivesUp,
	})
}

// linkSource puts a proxy between Tailrace and MySQL.
func (s *shop) linkSource() *servers.Proxy {
	link := servertest.Proxy(s.t, s.mysql.Addr)
	s.source = rig.Source(link.Addr)
	s.rules(userRule)
	return link
}

// unplug makes a proxy refuse all, until it is given a target again.
func (s *shop) unplug(link *servers.Proxy) {
	nowhere, err := servers.FreeAddr()
	s.must(err)
	link.Retarget(nowhere)
	link.Cut()
}

func statusOfACappedBackfill(s *shop) {
	const perSecond, chunk = 100, 10
	s.addUsers(4, 20_000)
	s.exec("ANALYZE TABLE users")
	s.source += "  max_read_rate: 100\n"
	s.rules(userRule)
	began := time.Now()
	s.Start()
	s.await("some rows", func(status lane.Status) bool { b := status.Rules[0].Backfill; return b != nil && b.Rows >= perSecond })

	var status canal.Status
	s.expectJSON(0, "status", &status)
	b := status.Sinks[0].Rules[0].Backfill
	// However slow the machine is, this bound holds.
	if allowed := perSecond*time.Since(began).Seconds() + 2*chunk; float64(b.Rows) > allowed {
		s.t.Errorf("%d rows were read, and the cap allows %.0f", b.Rows, allowed)
	}
	if b.EstimatedRows < 10_000 || b.RowsPerSecond == 0 || b.SecondsLeft == 0 {
		s.t.Errorf("progress = %+v", *b)
	}
	s.expect(0, "status", `^cache +backfilling`, `copying $db.users: \d+ of about \d+ rows, \d+/s, \w+ left`)
	s.refuse(1, "wait --timeout 50ms", "backfilling")
	s.get("/readyz", http.StatusOK)

	s.exec("UPDATE users SET name = 'ahead of the copy' WHERE id = 20000")
	servertest.Eventually(s.t, "the stream", func() error { return s.redis.Client().Get(s.t.Context(), "user:20000").Err() })
	s.Stop()
}

func statusOfABusySource(s *shop) {
	const slowRead, restFactor = 200 * time.Millisecond, 9
	s.addUsers(4, 3000)
	// The connections that follow the log and that ask about the load are two already.
	s.source += "  busy_threads: 1\n"
	s.rules(userRule)
	s.catchUp()
	s.exec("LOCK TABLES users WRITE")
	s.expect(0, "backfill user")
	servertest.Eventually(s.t, "a read to block", func() error {
		if len(servertest.Rows(s.t, s.root, s.expand("SELECT 1 FROM information_schema.processlist WHERE state LIKE '%lock' AND info LIKE '%`$db`%'"))) == 0 {
			return errors.New("none has")
		}
		return nil
	})
	time.Sleep(slowRead)
	unlocked := time.Now()
	s.exec("UNLOCK TABLES")
	// A slow machine only makes the rest longer.
	if s.Wait(); time.Since(unlocked) < restFactor*slowRead {
		s.t.Errorf("the reads were done after %s, with no rest", time.Since(unlocked))
	}
}

func statusWhileTheSourceIsAway(s *shop) {
	link := s.linkSource()
	s.catchUp()
	s.get("/v1/status", http.StatusOK, `"state":"streaming"`, `"position":"binlog\.`)
	s.unplug(link)
	s.exec("DELETE FROM users WHERE id = 1")
	s.awaitState(lane.Retrying)
	s.expect(0, "status", `^cache +retrying`, "sink cache: .*"+link.Addr)
	s.refuse(1, "wait --timeout 100ms", link.Addr)
	s.refuse(1, "verify", link.Addr)
	s.get("/v1/wait?timeout=10ms", http.StatusGatewayTimeout, link.Addr)
	s.get("/healthz", http.StatusOK)

	link.Retarget(s.mysql.Addr)
	s.get("/v1/wait?sink=cache", http.StatusOK)
	s.wantKeys("user:2", "user:3")
	s.expect(0, "status", `^cache +streaming`)
	s.match(s.Log(), "retrying", "recovered")
}

func statusBeforeTheSourceIsThere(s *shop) {
	link := s.linkSource()
	s.unplug(link)
	s.Start()
	s.awaitState(lane.Retrying)
	s.get("/healthz", http.StatusOK)
	s.get("/readyz", http.StatusServiceUnavailable)
	link.Retarget(s.mysql.Addr)
	s.expect(0, "wait --json", `"ok": true`)
	s.get("/readyz", http.StatusOK)
}

func statusWhileOneSinkIsAway(s *shop) {
	spare := servertest.Redis(s.t, servers.RedisOptions{})
	s.sinks = redisSink("spare", spare.URL(), "") + s.sinks
	s.rules(userRule, "name: copy, table: $db.users, sink: spare")
	s.catchUp()
	spare.Kill()
	// More than the dead sink's lane can hold in hand.
	s.addUsers(4, 20_000)
	s.exec("DELETE FROM users WHERE id > 2")
	s.expect(0, "wait --sink cache")
	s.wantKeys("user:1", "user:2")
	s.awaitState(lane.Retrying)
	s.expect(0, "status", `^spare +retrying`, `^cache +streaming`, "sink spare: .*"+spare.Addr)
	s.refuse(1, "wait --timeout 500ms", "spare")
	s.get("/readyz", http.StatusOK)

	s.Kill()
	s.Start()
	s.exec("DELETE FROM users WHERE id = 2")
	s.expect(0, "wait --sink cache")
	s.wantKeys("user:1")
	s.must(spare.Restart(s.t.Context()))
	s.expect(0, "wait")
	s.expect(0, "verify", "^copy: 1 checked")
}

func statusOnceGivesUp(s *shop) {
	s.redis.Kill()
	s.refuse(1, "run --once", "gave up", s.redis.Addr)
}
