package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/servers"
)

// layout is how a table's rows are spread.
type layout struct {
	name      string
	databases []string
	// parts is 0 for one table.
	parts int
}

var (
	oneTable   = layout{"tailrace", []string{"copy"}, 0}
	manyTables = layout{"tailrace, sharded", []string{"copy0", "copy1", "copy2", "copy3"}, 64}
)

// mysqlStore is the server that is written to. It can make rows as the source does.
type mysqlStore struct {
	*source
	layout
	workload workload
}

func startMySQL(ctx context.Context, opts options) (store, error) {
	// It logs and syncs each commit, as it does by default. Only its tables fit in memory.
	server, err := startServer(ctx, opts.gtid, "--innodb-buffer-pool-size=2G", "--innodb-redo-log-capacity=512M")
	if err != nil {
		return nil, err
	}
	return mysqlStore{source: server}, server.exec(ctx, unlogged("GRANT ALL ON *.* TO "+servers.ReaderUser)...)
}

func (s mysqlStore) sinkConfig() string {
	var shards []string
	for _, name := range s.databases {
		shards = append(shards, fmt.Sprintf(`url: "%s/%s"`, s.server.URL(), name))
	}
	if s.parts > 0 {
		return `{type: mysql, password: "${MYSQL_PASSWORD}", shards: [{` + strings.Join(shards, "}, {") + "}]}"
	}
	return `{type: mysql, password: "${MYSQL_PASSWORD}", ` + shards[0] + "}"
}

func (s mysqlStore) placement(table) string {
	return fmt.Sprintf("shard: {%s}", map[bool]string{true: fmt.Sprint("tables: ", s.parts)}[s.parts > 0])
}

// tables returns the name of each part's.
func (s mysqlStore) tables(t table) (names []string) {
	for part := range s.parts {
		names = append(names, fmt.Sprintf("%s.%s_%d", s.databases[part%len(s.databases)], t.name, part))
	}
	if names == nil {
		return []string{s.databases[0] + "." + t.name}
	}
	return names
}

func (s mysqlStore) empty(ctx context.Context) (err error) {
	for _, name := range s.databases {
		err = errors.Join(err, s.exec(ctx, "DROP DATABASE IF EXISTS "+name))
	}
	return errors.Join(err, s.exec(ctx, "RESET BINARY LOGS AND GTIDS"))
}

// snapshot keeps the markers. Putting them back also gives the tables the workload's first rows.
func (s mysqlStore) snapshot(ctx context.Context) (func(context.Context) error, error) {
	var save, restore []string
	for _, name := range s.databases {
		markers := name + "._tailrace_markers"
		save = append(save, fmt.Sprintf("CREATE TABLE %s_kept LIKE %[1]s", markers), fmt.Sprintf("INSERT INTO %s_kept TABLE %[1]s", markers))
		restore = append(restore, "TRUNCATE "+markers, fmt.Sprintf("INSERT INTO %s TABLE %[1]s_kept", markers))
	}
	for _, name := range s.tables(s.workload.table) {
		restore = append(restore, "TRUNCATE "+name)
	}
	first := s.workload.table
	first.name = s.tables(first)[0]
	restore = append(append(restore, inserts(first, s.workload.preloaded)...), "RESET BINARY LOGS AND GTIDS")
	return func(ctx context.Context) error {
		return errors.Join(s.exec(ctx, unlogged(restore...)...), s.settle(ctx, first))
	}, s.exec(ctx, save...)
}

// check fails unless the tables hold the source's rows, each in its own part.
func (s mysqlStore) check(from *source, t table) error {
	values := joinColumns(t.columns, ", ", func(c column) string { return "QUOTE(HEX(CONCAT(" + c.name + ")))" })
	digest := func(server *source, query string) (string, error) {
		result, err := server.conn.Execute("SELECT CONCAT(COUNT(*), ' rows with the sum ', IFNULL(SUM(CRC32(CONCAT_WS(',', part, " + values + "))), 0)) FROM (" + query + ") AS t")
		if err != nil {
			return "", err
		}
		return string(result.Values[0][0].AsString()), nil
	}
	var parts []string
	for part, name := range s.tables(t) {
		parts = append(parts, fmt.Sprintf("SELECT %d AS part, t.* FROM %s t", part, name))
	}
	want, err := digest(from, fmt.Sprintf("SELECT CRC32(id) %% 1024 %% %d AS part, t.* FROM %s t", len(parts), t.name))
	if err != nil {
		return err
	}
	got, err := digest(s.source, strings.Join(parts, " UNION ALL "))
	if err == nil && got != want {
		err = fmt.Errorf("wrong result: %s, want %s", got, want)
	}
	return err
}
