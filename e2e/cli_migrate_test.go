package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/servers/servertest"
)

// handOver leaves Redis as another tool would at some position, and then changes the table further.
// The other tool spelt its values in its own way, and left user:9 behind.
func (s *shop) handOver(moreOfTheRule string) {
	s.do("MSET", "user:1", "theirs", "user:2", "theirs", "user:3", "theirs", "user:9", "theirs")
	position := servertest.Rows(s.t, s.root, "SHOW BINARY LOG STATUS")[0]
	s.source += fmt.Sprintf("  start: {file: %s, pos: %s}\n", position[0], position[1])
	s.exec("UPDATE users SET visits = 7 WHERE id = 2", "DELETE FROM users WHERE id = 3")
	s.addUsers(4, 4)
	s.rules(userRule + ", " + moreOfTheRule)
}

// written returns the users' keys that are written or deleted during work.
func (s *shop) written(work func()) string {
	var keys []string
	stop, err := s.redis.Watch(s.t.Context(), func(key string) {
		if strings.HasPrefix(key, "user:") {
			keys = append(keys, key)
		}
	})
	s.must(err)
	work()
	stop()
	slices.Sort(keys)
	return strings.Join(slices.Compact(keys), " ")
}

func migrateWithoutAReload(s *shop) {
	s.handOver("existing: trust")
	s.match(s.written(func() {
		s.catchUp()
		s.Kill()
		s.catchUp()
		// The guide's last step.
		s.source, _, _ = strings.Cut(s.source, "  start:")
		s.rules(userRule)
		s.expect(0, "reload")
		s.Wait()
	}), `\Auser:2 user:3 user:4\z`)
	s.wantKeys("user:1", "user:2", "user:4", "user:9")
	s.match(fmt.Sprint(s.do("MGET", "user:1", "user:2")), `^\[theirs \{"id":2,.*"visits":7\}\]$`)
	s.expect(1, "verify", `^different +user +user:1$`, `^extra +user +user:9$`)

	// From here on it is a complete rule.
	s.do("FLUSHALL")
	s.Wait()
	s.wantKeys("user:1", "user:2", "user:4")
}

func migrateWithAdopt(s *shop) {
	s.handOver("existing: adopt, backfill: false")
	s.match(s.written(func() { s.expect(0, "run --once") }), `\Auser:1 user:2 user:3 user:4 user:9\z`)
}

func migrateWithNoPosition(s *shop) {
	s.do("MSET", "user:1", "theirs", "user:9", "theirs")
	s.rules(userRule + ", existing: trust")
	s.expect(0, "run --once")
	s.expect(0, "verify", "3 checked, 0 missing, 0 different, 0 extra")
	s.rules(userRule + ", as: invalidate, existing: trust")
	s.refuse(2, "check --offline", "only entries that hold rows")
}

func migrateAndLoseTheState(s *shop) {
	s.handOver("existing: trust")
	s.expect(0, "run --once", "trusting the entries")
	s.must(os.RemoveAll(s.State))
	s.expect(0, "run --once", "resyncing")
	s.wantKeys("user:1", "user:2", "user:4")
}
