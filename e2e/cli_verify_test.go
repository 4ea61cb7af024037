package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/servers"
	"github.com/tailrace-cdc/tailrace/internal/servers/servertest"
)

const (
	hashRule = `name: hash, table: $db.users, sink: cache, key: "hash:{id}", as: hash`
	// The key of mailRule does not lead back to its row.
	mailRule = `name: mail, table: $db.users, sink: cache, key: "mail:{lower(email)}", assume_unique: true`
)

func TestVerify(t *testing.T) {
	inShops(t, servers.MySQLOptions{}, map[string]func(*shop){
		"finds each kind":       verifyFindsEachKind,
		"repairs just those":    verifyRepairsJustThose,
		"many differences":      verifyManyDifferences,
		"partial rules":         verifyPartialRules,
		"only copies":           verifyOnlyCopies,
		"no false alarm":        verifyRaisesNoFalseAlarm,
		"a true alarm amid DDL": verifyFindsTheFewAmidChanges,
		"events cannot be read": verifyRefusesEvents,
	})
}

// spoil makes an entry of each rule missing, one different and one extra.
func (s *shop) spoil() {
	s.do("del", "user:1", "hash:1", "mail:u1@shop")
	s.do("mset", "user:2", "{}", "user:0", "{}", "mail:u2@shop", "{}", "mail:nobody", "{}", "user:list", "not a key of the rule")
	s.do("hset", "hash:2", "stray", "field")
	s.do("hset", "hash:0", "id", "0")
}

var spoiled = []string{
	"^missing +user +user:1\\b", "^different +user +user:2\\b", "^extra +user +user:0\\b", "^user: .* 1 missing, 1 different, 1 extra",
	"^missing +hash +hash:1\\b", "^different +hash +hash:2\\b", "^extra +hash +hash:0\\b", "^hash: .* 1 missing, 1 different, 1 extra",
	"^missing +mail +mail:u1@", "^different +mail +mail:u2@", "^extra +mail +mail:nobody", "^mail: .* 1 missing, 1 different, 1 extra",
}

func verifyFindsEachKind(s *shop) {
	s.rules(userRule, hashRule, mailRule)
	s.catchUp()
	s.expect(0, "verify", "^user: 3 checked, 0 missing", "^hash: 3 checked", "^mail: 3 checked")
	s.spoil()
	s.expect(1, "verify", append(spoiled, "9 entries are wrong")...)

	var report struct {
		OK          bool
		Differences []struct{ Rule, Kind, Key string }
		Rules       []struct{ Checked, Missing int }
	}
	s.expectJSON(1, "verify --rule hash --rule hash", &report)
	if report.OK || len(report.Differences) != 3 || report.Differences[0].Rule != "hash" || len(report.Rules) != 1 || report.Rules[0].Missing != 1 {
		s.t.Errorf("report = %+v", report)
	}
}

func verifyRepairsJustThose(s *shop) {
	s.rules(userRule, hashRule, mailRule)
	s.catchUp()
	for _, meanwhile := range []func(){func() {}, s.Stop} {
		meanwhile()
		s.spoil()
		s.do("expire", "user:3", 100_000) // writing the entry again would clear this
		s.expect(0, "verify --repair", append(spoiled, `user:1 +\(repaired\)`, "^mail: .* 3 repaired")...)
		s.expect(0, "verify")
		if s.do("persist", "user:3") != int64(1) || s.do("exists", "user:list") != int64(1) {
			s.t.Error("the repair touched an entry that was right")
		}
	}
}

func verifyManyDifferences(s *shop) {
	s.addUsers(4, 5000)
	s.catchUp()
	s.do("eval", `for i = 1, 5000 do redis.call('rename', 'user:' .. i, 'user:-' .. i) end return 0`, 0)
	s.expect(0, "verify --repair", "5000 missing, 0 different, 5000 extra, 10000 repaired")
	s.expect(0, "verify", "5000 checked")
}

func verifyPartialRules(s *shop) {
	s.rules(userRule+", ttl: 1d", hashRule+", backfill: false", mailRule+", ttl: 1d")
	s.catchUp()
	s.spoil()
	s.expect(1, "verify", "^user: .* 0 missing, 1 different, 1 extra", "^hash: .* 0 missing, 1 different, 1 extra", "^mail: .* 0 missing, 1 different, 1 extra")
	s.expect(0, "verify --repair")
	s.wantKeys("user:2", "user:3", "user:list", "hash:2", "mail:u2@shop", "mail:u3@shop")
}

func verifyOnlyCopies(s *shop) {
	s.rules(userRule + ", deletes: ignore")
	s.catchUp()
	s.exec("DELETE FROM users WHERE id = 3")
	s.do("del", "user:1")
	s.expect(0, "verify --repair", "1 missing, 0 different, 0 extra, 1 repaired")
	s.wantKeys("user:1", "user:2", "user:3")
}

func verifyRefusesEvents(s *shop) {
	s.sinks += "  events: {type: stdout}\n"
	s.rules(userRule, "name: event, table: $db.users, sink: events")
	s.refuse(2, "verify --rule event", "cannot be read back")
}

// churn changes users from 10 up, their keys and now and then their table, until the test ends.
func (s *shop) churn(ddl ...string) {
	writes := []string{
		"UPDATE users SET visits = visits + 1 WHERE id BETWEEN $a AND $a + 30",
		"UPDATE IGNORE users SET id = $b WHERE id = $a",
		"UPDATE IGNORE users SET email = 'U$b@shop' WHERE id = $a",
		"DELETE FROM users WHERE id = $a",
		"INSERT IGNORE INTO users (id, email) VALUES ($a, 'U$b@shop')",
	}
	conn, done := servertest.Connect(s.t, s.mysql), make(chan struct{})
	s.must(conn.UseDB(s.db))
	s.t.Cleanup(func() { <-done })
	go func(ctx context.Context) {
		defer close(done)
		for n := 1; ctx.Err() == nil; n++ {
			statement := strings.NewReplacer("$a", fmt.Sprint(10+rand.N(4000)), "$b", fmt.Sprint(10+rand.N(4000))).Replace(writes[n%len(writes)])
			if n%100 == 0 {
				statement = ddl[(n/100-1)%len(ddl)]
			}
			if _, err := conn.Execute(statement); err != nil {
				s.t.Errorf("%s: %v", statement, err)
				return
			}
		}
	}(s.t.Context())
}

func verifyRaisesNoFalseAlarm(s *shop) {
	s.addUsers(4, 3000)
	s.rules(userRule, hashRule+", where: visits % 2 == 1", mailRule, `name: brief, table: $db.users, sink: cache, key: "brief:{email}", ttl: 1d`)
	s.catchUp()
	s.churn("ALTER TABLE users ADD extra INT DEFAULT 7 FIRST", "ALTER TABLE users ADD INDEX (extra)", "ALTER TABLE users DROP extra",
		"SET binlog_row_image = MINIMAL", "SET binlog_row_image = FULL")
	for range 3 {
		s.expect(0, "verify")
	}
}

func verifyFindsTheFewAmidChanges(s *shop) {
	s.addUsers(4, 3000)
	s.rules(userRule, hashRule, mailRule)
	s.catchUp()
	s.spoil()
	// These leave the entries as they are, so no resync mends them.
	s.churn("ALTER TABLE users ADD INDEX busiest (visits)", "ALTER TABLE users DROP INDEX busiest")
	s.expect(1, "verify", spoiled...)
}
