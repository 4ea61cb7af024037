package e2e

import (
	"fmt"
	"testing"

	"github.com/tailrace-cdc/tailrace/canal"
	"github.com/tailrace-cdc/tailrace/canal/lane"
	"github.com/tailrace-cdc/tailrace/internal/servers"
)

// fussyRule fails on a user with many visits.
const fussyRule = userRule + `, fields: {bar: "pad(id, visits)"}`

func TestRejects(t *testing.T) {
	inShops(t, servers.MySQLOptions{}, map[string]func(*shop){
		"an expression fails on a row": rejectARowThatAnExpressionFailsOn,
		"a value is too long":          rejectAValueThatIsTooLong,
		"a flood stops the lane":       rejectAFlood,
	})
}

func rejectARowThatAnExpressionFailsOn(s *shop) {
	s.rules(fussyRule)
	s.catchUp()
	s.expect(0, "rejects", "No rows are parked")
	s.exec("UPDATE users SET visits = 1000000 WHERE id = 2")
	s.expect(0, "wait")
	s.wantKeys("user:1", "user:3")
	s.expect(0, "rejects", `^cache +user +$db.users.*2.*pad takes a width`)
	s.expect(0, "status", `^user +cache +streaming +1 +1 `)
	s.refuse(1, "rejects retry", "1 row is still refused")

	s.Stop()
	var rejects []canal.Reject
	if s.expectJSON(0, "rejects", &rejects); len(rejects) != 1 || rejects[0].Rule != "user" {
		s.t.Errorf("rejects = %+v", rejects)
	}
	s.refuse(1, "run --once", "parked")
	s.exec("UPDATE users SET visits = 5 WHERE id = 2")
	s.expect(0, "run --once")
	s.wantKeys("user:1", "user:2", "user:3")
}

func rejectAValueThatIsTooLong(s *shop) {
	for id, running := range []bool{true, false} {
		s.do("config", "set", "proto-max-bulk-len", "1mb")
		s.catchUp()
		s.exec(fmt.Sprint("UPDATE users SET name = REPEAT('x', 1100000) WHERE id = ", id+1))
		s.expect(0, "wait")
		if s.do("exists", fmt.Sprint("user:", id+1)) != int64(0) {
			s.t.Fatal("the old entry is still there")
		}
		s.expect(0, "rejects", "raise proto-max-bulk-len")
		s.do("config", "set", "proto-max-bulk-len", "2mb")
		if !running {
			s.Stop()
		}
		s.expect(0, "rejects retry", "No rows are parked")
		s.wantKeys("user:1", "user:2", "user:3")
		s.Kill()
	}
}

func rejectAFlood(s *shop) {
	s.addUsers(4, 1500)
	s.rules(fussyRule)
	s.catchUp()
	s.exec("UPDATE users SET visits = 1000000")
	s.awaitState(lane.Stopped)
	s.expect(0, "status", `^cache +stopped`, "more than 1000 rows", "tailrace resume")
	s.refuse(1, "wait", "more than 1000 rows")

	s.exec("UPDATE users SET visits = 2")
	s.expect(0, "resume cache")
	s.expect(0, "wait")
	s.expect(0, "rejects", "No rows are parked")
	s.expect(0, "verify", "1500 checked")
}
