package e2e

import (
	"errors"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/canal/lane"
	"github.com/tailrace-cdc/tailrace/e2e/rig"
	"github.com/tailrace-cdc/tailrace/internal/servers"
	"github.com/tailrace-cdc/tailrace/internal/servers/servertest"
)

func TestAccess(t *testing.T) {
	inShops(t, servers.MySQLOptions{TLS: true}, map[string]func(*shop){
		"TLS":                      accessOverTLS,
		"a wrong MySQL password":   accessWithAWrongSourcePassword,
		"a Redis password":         accessWithARedisPassword,
		"the ACL that check gives": accessWithTheACLFromCheck,
		"admin_token":              accessWithAToken,
	})
}

func accessOverTLS(s *shop) {
	s.exec("CREATE USER careful IDENTIFIED BY 'secret' REQUIRE SSL", "GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO careful")
	s.useRedis(servers.RedisOptions{TLS: true}, "")
	trust := func(sourceCA, sinkCA string) {
		s.source = "source:\n  url: mysql://careful:secret@" + s.mysql.Addr + "\n  tls: {ca: " + sourceCA + "}\n"
		s.sinks = redisSink("cache", s.redis.URL(), "tls: {ca: "+sinkCA+"}")
		s.rules(userRule)
	}
	trust(s.redis.CAFile, s.mysql.CAFile)
	s.expect(1, "check", "problem .*MySQL.*certificate.*tls.ca", "problem .*redis.*certificate")
	s.refuse(1, "run", "certificate", "tls.ca")

	trust(s.mysql.CAFile, s.redis.CAFile)
	s.expect(0, "check")
	s.catchUp()
	s.exec("DELETE FROM users WHERE id = 1")
	s.Wait()
	s.wantKeys("user:2", "user:3")
}

// awkwardSecret breaks careless quoting in YAML and in URLs. Any part of it is easy to spot.
const awkwardSecret = `hunter@hunter#hunter$hunter'hunter"hunter/hunter%hunter:hunter`

func (s *shop) wantNoSecret(texts ...string) {
	s.t.Helper()
	if all := strings.Join(texts, "\n"); strings.Contains(all, "hunter") {
		s.t.Errorf("a secret is in:\n%s", all)
	}
}

func accessWithAWrongSourcePassword(s *shop) {
	s.source = "source:\n  url: mysql://" + servers.ReaderUser + ":${PASSWORD}@" + s.mysql.Addr + "\n"
	s.rules(userRule)
	s.refuse(2, "run", "PASSWORD is not set")
	s.Env = []string{"PASSWORD=" + awkwardSecret}
	for _, command := range []string{"check", "run", "verify"} {
		s.wantNoSecret(s.expect(1, command, "user and password").String())
	}
	s.Env = []string{"PASSWORD=" + servers.ReaderPassword}
	s.catchUp()
	s.Env = nil
	s.expect(0, "status", "streaming")
}

func accessWithARedisPassword(s *shop) {
	s.useRedis(servers.RedisOptions{Args: []string{"--requirepass", awkwardSecret}}, "password_file: password")
	s.rules(userRule)
	s.write(filepath.Join(s.Dir, "password"), "hunter-wrong\n")
	s.Start()
	s.awaitState(lane.Retrying)
	s.wantNoSecret(s.expect(0, "status", "user and password").String(), s.expect(1, "check", "user and password").String())
	s.Stop()

	s.write(filepath.Join(s.Dir, "password"), awkwardSecret+"\n")
	s.catchUp()
	s.wantKeys("user:1", "user:2", "user:3")
	s.wantNoSecret(s.expect(0, "check --json").String(), s.expect(0, "status --json").String(), s.Log())
}

func accessWithTheACLFromCheck(s *shop) {
	s.exec("CREATE TABLE carts (id INT PRIMARY KEY, total INT)")
	s.do("acl", "setuser", "writer", "on", ">secret")
	s.sinks = redisSink("cache", s.redis.URL(), "user: writer, password: secret")
	s.rules(userRule+", as: hash, ttl: 1d", `name: cart, table: $db.carts, sink: cache, key: "cart-{id}"`)
	fix := regexp.MustCompile(`ACL SETUSER .*`).FindString(s.expect(1, "check", "ACL SETUSER writer").Stdout)
	var command []any
	for word := range strings.FieldsSeq(fix) {
		command = append(command, word)
	}
	s.do(command...)

	s.expect(0, "check")
	s.exec("INSERT INTO carts VALUES (1, 1)", "DELETE FROM users WHERE id = 1")
	s.expect(0, "run --once")
	s.do("set", "cart-2", "extra")
	s.expect(0, "verify --repair")
	s.expect(0, "backfill user")
	s.wantKeys("user:2", "user:3", "cart-1")
}

func accessWithAToken(s *shop) {
	s.sinks += "admin_token: ${TOKEN}\n"
	s.rules(userRule)
	s.Env = []string{"TOKEN=" + awkwardSecret}
	// Start would ask for the status without the token.
	run := exec.Command(rig.Program(s.t), "run", "-c", s.Config)
	run.Env = s.Env
	process, err := servers.StartProcess(run)
	s.must(err)
	defer process.Kill()
	servertest.Eventually(s.t, "the API", func() error {
		if result := s.Run("wait"); result.Code != 0 {
			return errors.New(result.Stderr)
		}
		return nil
	})
	s.get("/v1/status", http.StatusUnauthorized)
	s.get("/healthz", http.StatusOK)
	s.Env = []string{"TOKEN=hunter-wrong"}
	s.wantNoSecret(s.expect(1, "pause cache", "admin_token").String())
}
