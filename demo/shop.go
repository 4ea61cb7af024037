package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/tailrace-cdc/tailrace/internal/servers"
)

var (
	//go:embed shop.sql
	shopSQL string
	//go:embed tailrace.yaml
	configTemplate string
)

// shop is the demo's MySQL, its Redis, and the Tailrace between them.
type shop struct {
	*screen

	mysql    *servers.MySQL
	conn     *client.Conn
	redis    *servers.Redis
	search   *servers.OpenSearch // nil until the tour gets there
	tailrace *tailrace
	cleanups []func()
}

func (s *shop) open(ctx context.Context, binary string) error {
	s.heading("Start MySQL and Redis, in temporary folders")
	if err := errors.Join(s.startMySQL(ctx), s.startRedis(ctx)); err != nil {
		return err
	}
	s.linger(ctx)

	s.heading("Say what Redis should hold")
	if err := s.configure(binary); err != nil {
		return err
	}
	_, rules, _ := strings.Cut(configTemplate, "\nrules:")
	s.say(cyan, "rules:%s", rules)
	s.linger(ctx)
	s.linger(ctx)

	s.heading("Run Tailrace: it copies the rows that exist, and follows the binlog")
	return s.startTailrace(ctx)
}

func (s *shop) startMySQL(ctx context.Context) (err error) {
	s.mysql, err = servers.StartMySQL(ctx, servers.MySQLOptions{
		Flavor: servers.AnyMySQL,
		// Commits do not sync, so that the delays shown are not the disk's.
		Args: []string{"--sync-binlog=0", "--innodb-flush-log-at-trx-commit=0"},
	})
	if err != nil {
		return err
	}
	s.onClose(s.mysql.Close)
	if s.conn, err = s.mysql.Connect(); err != nil {
		return err
	}
	s.onClose(func() { s.conn.Close() })
	for statement := range strings.SplitSeq(strings.TrimSpace(shopSQL), ";\n") {
		if _, err := s.conn.Execute(statement); err != nil {
			return fmt.Errorf("load the shop: %w", err)
		}
	}
	name := "MySQL"
	if s.mysql.Flavor == servers.MariaDB {
		name = "MariaDB"
	}
	s.say(plain, "%s %s on %s, with a shop of users, products and orders", name, s.mysql.Version, s.mysql.Addr)
	return nil
}

func (s *shop) startRedis(ctx context.Context) (err error) {
	if s.redis, err = servers.StartRedis(ctx, servers.RedisOptions{}); err != nil {
		return err
	}
	s.onClose(s.redis.Close)
	s.say(plain, "Redis on %s, empty", s.redis.Addr)
	return nil
}

// configure writes the config with its values filled in, so that it also works
// from another terminal.
func (s *shop) configure(binary string) error {
	listen, err := servers.FreeAddr()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "tailrace-demo-")
	if err != nil {
		return err
	}
	s.onClose(func() { os.RemoveAll(dir) })
	s.tailrace = &tailrace{binary: binary, config: filepath.Join(dir, "tailrace.yaml"), listen: listen}
	values := map[string]string{
		"MYSQL_URL":      s.mysql.URL(),
		"MYSQL_PASSWORD": servers.ReaderPassword,
		"REDIS_URL":      s.redis.URL(),
		"LISTEN":         listen,
	}
	config := os.Expand(configTemplate, func(name string) string { return values[name] })
	return os.WriteFile(s.tailrace.config, []byte(config), 0o600)
}

func (s *shop) startTailrace(ctx context.Context) error {
	s.typed("$", "tailrace run")
	return s.showEffect(ctx, "it was started", func() error {
		if err := s.tailrace.start(ctx); err != nil {
			return err
		}
		s.onClose(s.tailrace.process.Kill)
		return nil
	})
}

func (s *shop) onClose(cleanup func()) { s.cleanups = append(s.cleanups, cleanup) }

func (s *shop) close() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
	if len(s.cleanups) > 0 {
		s.heading("Everything is stopped, and the temporary folders are gone.")
	}
}
