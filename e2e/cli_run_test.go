package e2e

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/canal/lane"
	"github.com/tailrace-cdc/tailrace/e2e/rig"
	"github.com/tailrace-cdc/tailrace/internal/servers"
	"github.com/tailrace-cdc/tailrace/internal/servers/servertest"
)

func TestRun(t *testing.T) {
	inShops(t, servers.MySQLOptions{}, map[string]func(*shop){
		"wrong usage":              runWrongUsage,
		"once":                     runOnce,
		"SIGTERM keeps its place":  runKeepsItsPlaceOnSIGTERM,
		"one process per state":    runOneProcessPerState,
		"one config per address":   runOneConfigPerAddress,
		"a damaged state":          runWithADamagedState,
		"server_id":                runWithAServerID,
		"ttl":                      runWithATTL,
		"pause outlasts a restart": runPauseOutlastsARestart,
		"backfill":                 runBackfill,
	})
}

func runWrongUsage(s *shop) {
	s.expect(0, "version", `^tailrace \S+`)
	s.expect(0, "--help", "verify")
	s.expect(2, "", "verify")
	s.refuse(2, "stauts", `did you mean "status"`)
	s.refuse(2, "run --onec", `did you mean "--once"`)
	s.refuse(2, "pause", "sink")
	s.refuse(2, "run -c absent.yaml", "absent.yaml")
	s.refuse(2, "wait --timeout 5", "a number and a unit")
	s.refuse(2, "backfill usr", `did you mean "user"`)
	s.refuse(2, "verify --rule usr", `did you mean "user"`)
	s.refuse(1, "status", "not running", "tailrace run")
	s.Start()
	s.refuse(2, "backfill usr", `did you mean "user"`)
	s.refuse(2, "wait --sink cahce", `did you mean "cache"`)
	s.refuse(2, "pause cahce", `did you mean "cache"`)
	s.refuse(2, "wait --gtid nonsense", "GTID")
}

func runOnce(s *shop) {
	s.sinks += "  events: {type: stdout}\n"
	s.rules(userRule, "name: event, table: $db.users, sink: events")
	s.match(s.expect(0, "run --once").Stdout, `\A(\{.*"op":"read".*\n){3}\z`)
	s.wantKeys("user:1", "user:2", "user:3")
	s.exec("UPDATE users SET id = 4 WHERE id = 1")
	s.match(s.expect(0, "run --once").Stdout, `\A\{.*"op":"update".*\n\z`)
	s.wantKeys("user:2", "user:3", "user:4")
}

func runKeepsItsPlaceOnSIGTERM(s *shop) {
	s.sinks = "  cache: {type: stdout}\n"
	s.rules(userRule + ", backfill: false")
	s.catchUp()
	s.addUsers(4, 5)
	s.await("the rows", func(status lane.Status) bool { return status.Rows >= 2 })
	s.Stop()
	s.addUsers(6, 6)
	s.catchUp()
	s.match(s.Stdout(), `\A.*user:4.*\n.*user:5.*\n.*user:6.*\n\z`)
}

func runOneProcessPerState(s *shop) {
	s.catchUp()
	s.refuse(1, "run", "another Tailrace is running")
	s.refuse(1, "run --once", "another Tailrace is running")
	s.Kill()
	s.expect(0, "run --once")
}

func runOneConfigPerAddress(s *shop) {
	s.catchUp()
	s.write(filepath.Join(s.Dir, "other.yaml"), s.expand(fmt.Sprintf(
		"%ssinks:\n%srules: [{name: user, table: $db.users, sink: cache}]\nstate: other\nlisten: %s\n", s.source, s.sinks, s.Addr)))
	s.refuse(1, "run -c other.yaml", "set listen")
	s.refuse(1, "wait -c other.yaml --timeout 100ms", "its own listen")
}

func runWithADamagedState(s *shop) {
	s.expect(0, "run --once")
	s.write(filepath.Join(s.State, "cache.json"), `{"version":1,`)
	s.refuse(1, "run", "cache.json", "damaged")
}

func runWithAServerID(s *shop) {
	s.source += "  server_id: 4000000000\n"
	s.sinks += "  events: {type: stdout}\n"
	s.rules(userRule, "name: event, table: $db.users, sink: events")
	s.catchUp()
	// Neither may displace a lane.
	s.expect(0, "check")
	s.expect(0, "verify")
	s.Wait()
	if strings.Contains(s.Log(), "retrying") {
		s.t.Fatal("a lane was displaced")
	}
	// The server drops a reader when another comes with its id, which shows the second lane's.
	rival := rig.Source(s.mysql.Addr) + "  server_id: 4000000001\nsinks: {cache: {type: stdout}}\nrules: [{" + userRule + "}]"
	rig.New(s.t, s.expand(rival)).Start()
	servertest.Eventually(s.t, "the lane to be displaced", func() error {
		if !strings.Contains(s.Log(), "retrying sink=events") {
			return errors.New("it was not")
		}
		return nil
	})
}

func runWithATTL(s *shop) {
	const day = 24 * time.Hour
	s.addUsers(4, 40)
	s.rules(userRule+", ttl: 10d", `name: hash, table: $db.users, sink: cache, key: "hash:{id}", as: hash, ttl: 10d, ttl_jitter: 0`)
	s.expect(0, "run --once")
	for prefix, jitter := range map[string]time.Duration{"user:": day, "hash:": 0} {
		var left []time.Duration
		for id := range 40 {
			left = append(left, s.redis.Client().TTL(s.t.Context(), fmt.Sprint(prefix, id+1)).Val())
		}
		least, most := slices.Min(left), slices.Max(left)
		if least < 10*day-time.Hour || most > 10*day+jitter || most-least < jitter/4 {
			s.t.Errorf("the keys %s* expire in %s to %s", prefix, least, most)
		}
	}
}

func runPauseOutlastsARestart(s *shop) {
	s.catchUp()
	s.expect(0, "pause cache")
	s.exec("DELETE FROM users WHERE id = 1")
	s.Stop()
	s.refuse(1, "run --once", "tailrace resume cache")
	s.Start()
	s.expect(0, "status", `^cache +paused`)
	s.refuse(1, "wait", "tailrace resume cache")
	s.wantKeys("user:1", "user:2", "user:3")
	s.expect(0, "resume cache")
	s.expect(0, "wait")
	s.wantKeys("user:2", "user:3")

	// The advice of run --once must work with nothing running.
	s.expect(0, "pause cache")
	s.Stop()
	s.expect(0, "resume cache")
	s.expect(0, "run --once")
}

func runBackfill(s *shop) {
	spoil := func() {
		s.do("del", "user:1")
		s.do("mset", "user:2", "wrong", "user:9", "extra", "other", "not ours")
	}
	wantMended := func() {
		s.wantKeys("user:1", "user:2", "user:3", "other")
		s.match(s.do("get", "user:2").(string), "name 2")
	}
	s.catchUp()
	spoil()
	s.expect(0, "backfill user", "has begun")
	s.expect(0, "wait")
	wantMended()
	s.Stop()
	spoil()
	s.expect(0, "backfill user")
	wantMended()
}

// An ALTER that waits for a lock holds up every query on its table behind it.
func TestRunDoesNotHoldUpDDL(t *testing.T) {
	for _, flavor := range servertest.Flavors() {
		t.Run(string(flavor), func(t *testing.T) {
			t.Parallel()
			s := newShop(t, servertest.MySQL(t, servers.MySQLOptions{Flavor: flavor}))
			s.exec(ordersTable, "INSERT INTO orders VALUES (1, 1), (2, 2), (3, 3)", "SET lock_wait_timeout = 3")
			s.rules("name: order, table: $db.orders, sink: cache, columns: [id]")
			s.catchUp()
			for id := range 3 {
				s.exec(fmt.Sprint("DELETE FROM users WHERE id = ", id+1))
				s.Wait()
				s.exec(fmt.Sprintf("ALTER TABLE orders ADD extra%d INT FIRST, FORCE", id))
			}
		})
	}
}
