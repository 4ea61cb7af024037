package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tailrace-cdc/tailrace/internal/mysql/conn"
	"github.com/tailrace-cdc/tailrace/internal/servers"
)

func TestOperating(t *testing.T) {
	inShops(t, servers.MySQLOptions{}, map[string]func(*shop){
		"init fills a cache":          initFillsACache,
		"init with odd names":         initWithOddNames,
		"init refuses":                initRefuses,
		"migrate without a reload":    migrateWithoutAReload,
		"migrate with adopt":          migrateWithAdopt,
		"migrate with no position":    migrateWithNoPosition,
		"migrate and lose the state":  migrateAndLoseTheState,
		"terminal shows progress":     terminalShowsProgress,
		"terminal watches a team":     terminalWatchesATeam,
		"terminal watches the status": terminalWatchesTheStatus,
	})
}

// initCommand has the password in the URL.
func (s *shop) initCommand() string {
	return fmt.Sprintf("init mysql://%s:%s@%s/%s --redis %s", servers.ReaderUser, servers.ReaderPassword, s.mysql.Addr, s.db, s.redis.URL())
}

// init replaces the config with a starter, and returns that and the SQL.
func (s *shop) init() (file, sql string) {
	s.must(os.Remove(s.Config))
	sql = s.expect(0, s.initCommand(), `export MYSQL_PASSWORD=\.\.\.`).Stdout
	text, err := os.ReadFile(s.Config)
	s.must(err)
	s.Configure(string(text))
	s.Env = []string{"MYSQL_PASSWORD=" + servers.ReaderPassword}
	return string(text), sql
}

func initFillsACache(s *shop) {
	s.exec("ALTER TABLE users ADD password_hash CHAR(3) DEFAULT 'xyz', ADD apiKey CHAR(3) DEFAULT 'xyz'",
		"CREATE TABLE clicks (url TEXT)", "CREATE TABLE _users_gho LIKE users",
		"CREATE TABLE invites (token CHAR(3) PRIMARY KEY)", "INSERT INTO invites VALUES ('xyz')",
		"CREATE TABLE sessions (id CHAR(3) PRIMARY KEY)", "INSERT INTO sessions VALUES ('xyz')",
		"CREATE DATABASE $db_crm", "CREATE TABLE $db_crm.firms (id INT PRIMARY KEY)", "CREATE TABLE $db_crm.notes (id INT PRIMARY KEY)",
		"CREATE TABLE deals (id INT PRIMARY KEY, firm INT, FOREIGN KEY (firm) REFERENCES $db_crm.firms (id) ON DELETE CASCADE)")
	file, sql := s.init()
	s.match(file, `columns: \[id, email, name, visits\]\n +# Left out.*: password_hash, apiKey$`,
		`^# +$db.clicks: .*no primary key`, `^# +$db.invites: .*secret`, `^# +$db.sessions: .*secrets`)
	s.match(sql, "TO 'tailrace'@'%';\nGRANT SELECT ON `$db`.`deals` .*\nGRANT SELECT ON `$db`.`users` .*\nGRANT SELECT ON `$db_crm`.`firms` .*\n\\z")

	// The printed statements are enough.
	s.exec(strings.Split(strings.TrimSuffix(strings.NewReplacer("'tailrace'", s.db, "<password in quotes>", "'least'").Replace(sql), ";\n"), ";\n")...)
	s.Configure(strings.Replace(file, "//tailrace@", "//"+s.db+"@", 1))
	s.Env = []string{"MYSQL_PASSWORD=least"}
	s.expect(0, "check")
	if result := s.expect(0, "run --once"); strings.Contains(result.Stderr, "\x1b") {
		s.t.Errorf("a pipe got a terminal's codes: %q", result.Stderr)
	}
	s.wantKeys(s.db+":users:1", s.db+":users:2", s.db+":users:3")
	s.match(fmt.Sprint(s.do("GET", s.db+":users:1")), `^\{"id":1,"email":"U1@shop","name":"name 1","visits":1\}$`)
}

func initWithOddNames(s *shop) {
	names := []string{"no", "null", "~", "007", "${HOME}", "$${x}", "{a}", "it's", `say "a"`, "a, b", "a: b", "# c", "`t`", `back\slash`, " lead", "-x", "名字", "a.b", "a-b", "%s"}
	definition, want := "", map[string]any{"in": 1.0}
	for _, name := range append(names, "two\nlines", "*") {
		definition, want[name] = definition+", "+conn.QuoteName(name)+" INT DEFAULT 5", 5.0
	}
	keys := []string{s.db + ":users:1", s.db + ":users:2", s.db + ":users:3"}
	for _, name := range names {
		s.exec("CREATE TABLE "+conn.QuoteName(name)+" (`in` INT PRIMARY KEY"+definition+")", "INSERT INTO "+conn.QuoteName(name)+" (`in`) VALUES (1)")
		keys = append(keys, s.db+":"+name+":1")
	}
	s.exec("CREATE TABLE `u*` (id INT PRIMARY KEY)", "CREATE TABLE `x\nlisten: 1\x1b[2J` (id INT PRIMARY KEY)")
	file, sql := s.init()
	s.match(file, `^# +"$db.u\*": only a wildcard`, regexp.QuoteMeta(`x\nlisten: 1\x1b[2J": only a wildcard`))
	s.match(sql, "GRANT SELECT ON `$db`.```t``` TO")
	s.expect(0, "run --once")
	s.wantKeys(keys...)
	var got map[string]any
	s.must(json.Unmarshal([]byte(s.do("GET", s.db+":${HOME}:1").(string)), &got))
	if difference := cmp.Diff(want, got); difference != "" {
		s.t.Error(difference)
	}
}

func initRefuses(s *shop) {
	s.write(s.Config, "mine")
	s.refuse(2, s.initCommand(), "tailrace.yaml exists")
	if text, _ := os.ReadFile(s.Config); string(text) != "mine" {
		s.t.Errorf("the file now has %q", text)
	}
	s.must(os.Remove(s.Config))
	s.must(os.Symlink(filepath.Join(s.Dir, "nothing"), s.Config))
	s.refuse(2, s.initCommand(), "tailrace.yaml exists")
	s.must(os.Remove(s.Config))

	s.Env = []string{"MYSQL_PASSWORD=wrong"}
	s.refuse(1, "init "+s.mysql.URL(), "Access denied.*MYSQL_PASSWORD")
	s.refuse(1, s.initCommand()+" --table nothing*", "no such tables")
	s.refuse(2, s.initCommand()+" --table $db.", "not database.table")
	s.refuse(2, strings.Replace(s.initCommand(), "mysql:", "postgres:", 1), "^tailrace: url must look like mysql://")
	s.refuse(2, strings.TrimPrefix(s.initCommand(), "init "), "unexpected argument")
	s.refuse(2, "init mysql://"+s.mysql.Addr, "no user")
	s.exec("CREATE TABLE clicks (url TEXT)")
	s.refuse(1, s.initCommand()+" --table clicks", "no table can have a rule.*no primary key")
	if _, err := os.Lstat(s.Config); err == nil {
		s.t.Error("a failed init left a file")
	}
}
