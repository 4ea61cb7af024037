package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/canal/lane"
	"github.com/tailrace-cdc/tailrace/internal/servers"
	"github.com/tailrace-cdc/tailrace/internal/servers/servertest"
)

const (
	lagMetric = `tailrace_lag_seconds{sink="cache"}`
	anHour    = 3600
)

func TestMonitoring(t *testing.T) {
	inShops(t, servers.MySQLOptions{}, map[string]func(*shop){
		"lag on an idle source":       lagOnAnIdleSource,
		"lag when the sink hangs":     lagWhenTheSinkHangs,
		"lag while paused":            lagWhilePaused,
		"lag without the source":      lagWithoutTheSource,
		"lag in an old backlog":       lagInAnOldBacklog,
		"lag while a read is owed":    lagWhileAReadIsOwed,
		"one row in each shape":       inspectEachShape,
		"one row of a buffer":         inspectABufferedRow,
		"the page, in a real browser": pageInABrowser,
	})
}

// metric scrapes one series.
func (s *shop) metric(series string) (float64, error) {
	response, err := http.Get("http://" + s.Addr + "/metrics")
	s.must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	s.must(err)
	s.match(string(body))
	found := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(series) + ` (.+)$`).FindSubmatch(body)
	if found == nil {
		return 0, fmt.Errorf("there is no %s", series)
	}
	return strconv.ParseFloat(string(found[1]), 64)
}

func (s *shop) awaitMetric(series string, least, most float64) {
	s.t.Helper()
	servertest.Eventually(s.t, series, func() error {
		value, err := s.metric(series)
		if err == nil && (value < least || value > most) {
			err = fmt.Errorf("it is %v, want %v to %v", value, least, most)
		}
		return err
	})
}

// wantLagSince checks that the lag is the time since a change, to the second.
func (s *shop) wantLagSince(committed time.Time) {
	s.t.Helper()
	least := time.Now().Unix() - committed.Unix()
	lag, err := s.metric(lagMetric)
	if most := time.Now().Unix() - committed.Unix(); err != nil || int64(lag) < least || int64(lag) > most {
		s.t.Fatalf("the lag is %v (%v), want %d to %d", lag, err, least, most)
	}
}

func (s *shop) wantNoLag() {
	s.t.Helper()
	s.Wait()
	if lag, err := s.metric(lagMetric); lag != 0 || err != nil {
		s.t.Fatalf("the lag is %v (%v)", lag, err)
	}
}

// commitAgo has the log say that a statement was committed some time ago.
func (s *shop) commitAgo(age time.Duration, statement string) time.Time {
	at := time.Now().Add(-age)
	s.exec(fmt.Sprint("SET timestamp = ", at.Unix()), statement, "SET timestamp = DEFAULT")
	return at
}

func lagOnAnIdleSource(s *shop) {
	s.catchUp()
	s.commitAgo(time.Hour, "UPDATE users SET visits = 2")
	s.wantNoLag()
	s.awaitMetric(`tailrace_rule_writes_total{rule="user",sink="cache"}`, 6, 6)
	s.Stop()
	s.Start()
	s.wantNoLag()

	quiet := s.Log()
	// Two beats pass, and leave no lag and no word in the log.
	for began := time.Now(); time.Since(began) < 2*time.Second; time.Sleep(100 * time.Millisecond) {
		if lag, err := s.metric(lagMetric); lag != 0 || err != nil {
			s.t.Fatalf("the lag is %v (%v)", lag, err)
		}
	}
	if log := s.Log(); log != quiet {
		s.t.Errorf("an idle Tailrace logged %q", log[len(quiet):])
	}
	s.get("/v1/history", http.StatusOK, `"cache":\{"lag_seconds":\d`)
	s.must(filepath.Walk(s.State, func(path string, info os.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			s.t.Errorf("%s is %s", path, info.Mode())
		}
		if os.IsNotExist(err) {
			return nil // a checkpoint's draft
		}
		return err
	}))
}

func lagWhenTheSinkHangs(s *shop) {
	link := servertest.Proxy(s.t, s.redis.Addr)
	s.sinks = redisSink("cache", "redis://"+link.Addr, "")
	s.rules(userRule)
	s.catchUp()
	link.Silence()
	first := s.commitAgo(time.Hour, "UPDATE users SET visits = 2")
	s.exec("UPDATE users SET visits = 3")
	s.awaitMetric(lagMetric, anHour+1, 2*anHour)
	s.wantLagSince(first)
	link.Restore()
	s.wantNoLag()
}

func lagWhilePaused(s *shop) {
	s.catchUp()
	s.expect(0, "pause cache")
	s.awaitMetric(lagMetric, 0, 0)
	first := s.commitAgo(time.Hour, "UPDATE users SET visits = 2")
	s.awaitMetric(lagMetric, anHour+1, 2*anHour)
	s.wantLagSince(first)
	s.expect(0, "resume cache")
	s.wantNoLag()
}

func lagWithoutTheSource(s *shop) {
	link := s.linkSource()
	s.catchUp()
	s.unplug(link)
	s.awaitMetric(lagMetric, 2, 60)
	link.Retarget(s.mysql.Addr)
	s.wantNoLag()

	// The lag that there was does not go with the connection.
	s.expect(0, "pause cache")
	first := s.commitAgo(time.Hour, "UPDATE users SET visits = 2")
	s.awaitMetric(lagMetric, anHour, 2*anHour)
	s.unplug(link)
	s.await("a failed attempt", func(status lane.Status) bool { return status.Error != "" && status.Rules[0].Tables == 0 })
	s.wantLagSince(first)
}

func lagInAnOldBacklog(s *shop) {
	s.addUsers(4, 40)
	s.catchUp()
	s.expect(0, "pause cache")
	s.Stop()
	first := s.commitAgo(5*time.Hour, "UPDATE users SET visits = 2 WHERE id = 1")
	s.commitAgo(time.Hour, "UPDATE users SET visits = 3")
	s.Start()
	s.awaitMetric(lagMetric, anHour, 6*anHour)
	s.wantLagSince(first)

	s.Stop()
	s.sinks = redisSink("cache", s.redis.URL(), "max_rate: 20")
	s.rules(userRule)
	s.Start()
	s.expect(0, "resume cache")
	s.awaitMetric(lagMetric, anHour, 2*anHour)
	s.wantNoLag()
}

func lagWhileAReadIsOwed(s *shop) {
	s.exec("CREATE TABLE tags (id INT PRIMARY KEY, user_id INT, KEY (user_id))")
	s.rules(userRule + ", embed: {tags: {many: $db.tags, on: {user_id: id}}}")
	s.catchUp()
	servertest.Rows(s.t, servertest.Connect(s.t, s.mysql), s.expand("LOCK TABLES $db.users WRITE"))
	first := s.commitAgo(time.Hour, "INSERT INTO tags VALUES (1, 1)")
	s.awaitMetric(lagMetric, anHour, 2*anHour)
	s.wantLagSince(first)
}

// TestHeadroom has servers of its own, since it purges their logs.
func TestHeadroom(t *testing.T) {
	t.Parallel()
	const left, older = `tailrace_checkpoint_purge_headroom_seconds{sink="cache"}`, `tailrace_checkpoint_older_log_files{sink="cache"}`
	for _, flavor := range servertest.Flavors() {
		t.Run(string(flavor), func(t *testing.T) {
			t.Parallel()
			const retention, setting = 48 * anHour, "SET GLOBAL binlog_expire_logs_seconds = 172800"
			s := newShop(t, servertest.MySQL(t, servers.MySQLOptions{Flavor: flavor}))
			if flavor == servers.MySQL57 {
				s.exec("SET GLOBAL expire_logs_days = 2")
			} else {
				s.exec(setting)
			}
			s.exec("FLUSH BINARY LOGS")
			s.catchUp()
			s.awaitMetric(left, retention, retention)
			s.awaitMetric(older, 1, 9)

			// With its sink down, a lane has no session with the source.
			s.Stop()
			s.redis.Kill()
			rotated := time.Now()
			s.exec("FLUSH BINARY LOGS")
			s.Start()
			s.awaitMetric(left, retention-60, retention-1)
			if now, _ := s.metric(left); retention-now > time.Since(rotated).Seconds()+1 {
				t.Errorf("%v seconds are left, %s after the file was finished", now, time.Since(rotated))
			}

			s.Stop()
			// The server spares a file until it has noticed that its readers have gone.
			servertest.Eventually(t, "the purge", func() error {
				files := servertest.Rows(t, s.root, "SHOW BINARY LOGS")
				if len(files) == 1 {
					return nil
				}
				s.exec("PURGE BINARY LOGS TO '" + files[len(files)-1][0] + "'")
				return fmt.Errorf("there are %d files", len(files))
			})
			s.Start()
			s.awaitMetric(`tailrace_checkpoint_purged{sink="cache"}`, 1, 1)
			s.awaitMetric(left, 0, 0)
		})
	}
}
