package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/tailrace-cdc/tailrace/canal/lane"
	"github.com/tailrace-cdc/tailrace/e2e/rig"
	"github.com/tailrace-cdc/tailrace/internal/servers"
	"github.com/tailrace-cdc/tailrace/internal/servers/servertest"
)

// userRule is a rule's fields, to which a test may add more.
const userRule = `name: user, table: $db.users, sink: cache, key: "user:{id}"`

// shop is what one test of the commands works with: a database that has three users, a
// Redis and a Tailrace. In its statements, configs and patterns, $db is the database's name.
type shop struct {
	*rig.Tailrace
	t     *testing.T
	db    string
	mysql *servers.MySQL
	root  *client.Conn
	redis *servers.Redis
	// source and sinks are those parts of the config, for the next call of rules.
	source, sinks string
}

var shopCount atomic.Int64

// inShops runs tests side by side, each in its own shop on one MySQL server.
func inShops(t *testing.T, options servers.MySQLOptions, tests map[string]func(*shop)) {
	t.Parallel()
	options.Flavor = servers.MySQL84
	server := servertest.MySQL(t, options)
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newShop(t, server))
		})
	}
}

func newShop(t *testing.T, server *servers.MySQL) *shop {
	s := &shop{t: t, db: fmt.Sprint("shop", shopCount.Add(1)), mysql: server, root: servertest.Connect(t, server), source: rig.Source(server.Addr)}
	s.useRedis(servers.RedisOptions{}, "")
	s.Tailrace = rig.New(t, "")
	s.exec("CREATE DATABASE $db", "USE $db",
		"CREATE TABLE users (id INT PRIMARY KEY, email VARCHAR(60) NOT NULL UNIQUE, name LONGTEXT, visits INT NOT NULL DEFAULT 1)")
	s.addUsers(1, 3)
	s.rules(userRule)
	return s
}

// useRedis starts another Redis, and makes it the sink cache, with more fields.
func (s *shop) useRedis(options servers.RedisOptions, more string) {
	s.redis = servertest.Redis(s.t, options)
	s.sinks = redisSink("cache", s.redis.URL(), more)
}

func redisSink(name, url, more string) string {
	return fmt.Sprintf("  %s: {type: redis, url: %q, %s}\n", name, url, more)
}

// rules writes the config. With the usual source and sinks, its first rule is on line 7.
func (s *shop) rules(rules ...string) {
	s.Configure(s.expand(s.source + "sinks:\n" + s.sinks + "rules:\n  - {" + strings.Join(rules, "}\n  - {") + "}\n"))
}

func (s *shop) expand(text string) string { return strings.ReplaceAll(text, "$db", s.db) }

func (s *shop) exec(statements ...string) {
	s.t.Helper()
	for _, statement := range statements {
		servertest.Rows(s.t, s.root, s.expand(statement))
	}
}

func (s *shop) addUsers(first, last int) {
	s.t.Helper()
	var rows []string
	for id := first; id <= last; id++ {
		rows = append(rows, fmt.Sprintf("(%d, 'U%[1]d@shop', 'name %[1]d')", id))
	}
	s.exec("INSERT INTO users (id, email, name) VALUES " + strings.Join(rows, ", "))
}

// do sends Redis a command.
func (s *shop) do(command ...any) any {
	s.t.Helper()
	reply, err := s.redis.Client().Do(s.t.Context(), command...).Result()
	s.must(err)
	return reply
}

// wantKeys checks all of Redis's keys but Tailrace's own.
func (s *shop) wantKeys(want ...string) {
	s.t.Helper()
	keys, err := s.redis.Client().Keys(s.t.Context(), "*").Result()
	s.must(err)
	keys = slices.DeleteFunc(keys, func(key string) bool { return strings.HasPrefix(key, "tailrace:") })
	if slices.Sort(keys); !slices.Equal(keys, slices.Sorted(slices.Values(want))) {
		s.t.Fatalf("Redis has %q, want %q", keys, want)
	}
}

// expect runs a command, checks its exit status, and looks for patterns in what it prints.
func (s *shop) expect(code int, command string, patterns ...string) rig.Result {
	s.t.Helper()
	result := s.Run(strings.Fields(command)...)
	if result.Code != code || strings.Contains(result.Stderr, "goroutine ") {
		s.t.Fatalf("tailrace %s: want exit status %d, got %s", command, code, result)
	}
	s.match(result.Stdout+result.Stderr, patterns...)
	return result
}

// expectJSON runs a command with --json, and decodes what it prints.
func (s *shop) expectJSON(code int, command string, into any) {
	s.t.Helper()
	s.must(json.Unmarshal([]byte(s.expect(code, command+" --json").Stdout), into))
}

// refuse expects a command to fail with one line, apart from its log, that has the patterns.
func (s *shop) refuse(code int, command string, patterns ...string) {
	s.t.Helper()
	said := regexp.MustCompile(`(?m)^time=.*\n`).ReplaceAllString(s.expect(code, command).Stderr, "")
	s.match(said, append(patterns, `\A.+\n\z`)...)
}

// match also checks that no text shows the source's password.
func (s *shop) match(text string, patterns ...string) {
	s.t.Helper()
	if strings.Contains(text, servers.ReaderPassword) {
		s.t.Fatalf("the password is in:\n%s", text)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + s.expand(pattern)).MatchString(text) {
			s.t.Fatalf("no %q in:\n%.4000s", s.expand(pattern), text)
		}
	}
}

// get calls the API, checks the status code, and looks for patterns in the answer.
func (s *shop) get(path string, code int, patterns ...string) {
	s.t.Helper()
	response, err := http.Get("http://" + s.Addr + path)
	s.must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if s.must(err); response.StatusCode != code {
		s.t.Fatalf("GET %s: %s %s, want %d", path, response.Status, body, code)
	}
	s.match(string(body), patterns...)
}

// await returns the status of the first sink once it satisfies holds.
func (s *shop) await(what string, holds func(lane.Status) bool) (status lane.Status) {
	s.t.Helper()
	servertest.Eventually(s.t, what, func() error {
		if status = s.Status().Sinks[0]; !holds(status) {
			return fmt.Errorf("the status is %+v", status)
		}
		return nil
	})
	return status
}

func (s *shop) awaitState(state lane.State) {
	s.t.Helper()
	s.await("the state "+string(state), func(status lane.Status) bool { return status.State == state })
}

// catchUp starts Tailrace and waits for it.
func (s *shop) catchUp() {
	s.t.Helper()
	s.Start()
	s.Wait()
}

func (s *shop) write(path, text string) { s.must(os.WriteFile(path, []byte(text), 0o600)) }

func (s *shop) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}
