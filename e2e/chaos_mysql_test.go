package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/servers"
	"github.com/tailrace-cdc/tailrace/internal/servers/servertest"
)

// chaosMySQL has two shards, on a server of another make than the source if it can.
type chaosMySQL struct{ *servers.MySQL }

func newChaosMySQL(t *testing.T, source servers.MySQLOptions) chaosSink {
	flavor := servers.MySQL84
	if source.GTID && source.Flavor != servers.MariaDB {
		flavor = servers.MariaDB
	}
	s := chaosMySQL{servertest.MySQL(t, servers.MySQLOptions{Flavor: flavor})}
	statements := []string{"GRANT ALL ON *.* TO " + servers.ReaderUser}
	for _, shard := range []string{"a", "b"} {
		// Its second unique key is in the way whenever rows are out of date.
		statements = append(statements, "CREATE DATABASE "+shard,
			"CREATE TABLE "+shard+".email_0 (email VARCHAR(40) COLLATE utf8mb4_bin PRIMARY KEY, id INT NOT NULL UNIQUE, version INT)")
	}
	if err := s.Exec(statements...); err != nil {
		t.Fatal(err)
	}
	return s
}

func (s chaosMySQL) addr() string { return s.Addr }

func (chaosMySQL) options(via string) string {
	return fmt.Sprintf(`{type: mysql, user: %s, password: %q, shards: [{name: a, url: "mysql://%s/a"}, {name: b, url: "mysql://%[3]s/b"}]}`,
		servers.ReaderUser, servers.ReaderPassword, via)
}

// placement shards users and orders by columns that change.
func (chaosMySQL) placement(rule chaosRule) string {
	return fmt.Sprintf("primary_key: [%s], ", rule.key) + map[string]string{
		"user":    `into: "user_{_part}", shard: {by: email, tables: 4}`,
		"email":   `into: email_0`,
		"order":   `into: order_0, shard: {by: user_id, method: mod}`,
		"item":    `into: "item_{id % 2}"`,
		"payment": `into: payment_0, shard: {method: broadcast}`,
		"moving":  `into: moving_0`,
	}[rule.name]
}

func (chaosMySQL) layouts() []string {
	return []string{`into: moving_0, shard: {by: user_id, method: mod}`, `into: moving_0, shard: {method: java}, switch: auto`, `into: "moving_1{_part}", shard: {tables: 4}`}
}

func (s chaosMySQL) tables() (names []string, err error) {
	conn, err := s.Connect()
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	result, err := conn.Execute("SELECT CONCAT(TABLE_SCHEMA, '.', TABLE_NAME) FROM information_schema.TABLES WHERE TABLE_SCHEMA IN ('a', 'b') AND TABLE_NAME REGEXP '[0-9]$'")
	for i := 0; err == nil && i < len(result.Values); i++ {
		names = append(names, string(result.Values[i][0].AsString()))
	}
	return names, err
}

func (s chaosMySQL) read(context.Context) (chaosEntries, error) {
	tables, err := s.tables()
	if err != nil {
		return nil, err
	}
	conn, err := s.Connect()
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	held := chaosEntries{}
	for _, table := range tables {
		name, _, _ := strings.Cut(table[len("a."):], "_")
		rule, found := chaosRules[slices.IndexFunc(chaosRules, func(r chaosRule) bool { return r.name == name })], chaosEntries{}
		if err := (chaosRule{name: name, table: table, key: rule.key}).addEntries(conn, found); err != nil {
			return nil, err
		}
		for key, entry := range found {
			addOlder(held, key, entry)
		}
	}
	return held, nil
}

func (s chaosMySQL) setbacks() map[string]func(context.Context) error {
	return map[string]func(context.Context) error{
		"drop a table": func(context.Context) error {
			tables, err := s.tables()
			if tables = slices.DeleteFunc(tables, func(name string) bool { return strings.Contains(name, "email") }); len(tables) == 0 {
				return err
			}
			return s.Exec("DROP TABLE " + tables[rand.IntN(len(tables))])
		},
		"empty a shard": func(context.Context) error {
			return s.Exec("BEGIN", "DELETE FROM b._tailrace_markers WHERE container = ''", "DELETE FROM b.email_0", "COMMIT")
		},
		"kill the target": func(ctx context.Context) error {
			s.Kill()
			return s.Restart(ctx)
		},
	}
}
