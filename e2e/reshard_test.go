package e2e

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/servers"
	"github.com/tailrace-cdc/tailrace/internal/servers/servertest"
)

const reshardRows = 12_000

func TestResharding(t *testing.T) {
	inShops(t, servers.MySQLOptions{}, map[string]func(*shop){
		"a shard is added, then another is drained":  growsAndDrains,
		"one server becomes shards":                  splitsOneServer,
		"each method becomes the next":               changesMethods,
		"rows that could not follow are not moved":   refusesLossyMoves,
		"a new address is looked at first":           refusesForeignShard,
		"a table that became a source is not pruned": sparesSourceTable,
		"ranges split and merge":                     splitsRanges,
	})
}

// whileReading repeats read until work is done. It must never fail.
func whileReading(t *testing.T, read func() error, work func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var reader sync.WaitGroup
	defer reader.Wait()
	defer cancel()
	reader.Go(func() {
		for ctx.Err() == nil {
			if err := read(); err != nil {
				t.Error(err)
				return
			}
		}
	})
	work()
}

// cacheShards is Redis servers by name.
type cacheShards map[string]*servers.Redis

// use puts those with the given weights in the config.
func (c cacheShards) use(s *shop, weights map[string]int) {
	s.sinks = "  cache:\n    type: redis\n    shards:\n"
	for _, name := range slices.Sorted(maps.Keys(weights)) {
		s.sinks += fmt.Sprintf("      - {name: %s, url: %q, weight: %d}\n", name, c[name].URL(), weights[name])
	}
	s.rules(userRule)
}

func newCacheShards(s *shop, others ...string) cacheShards {
	c := cacheShards{"a": s.redis}
	for _, name := range others {
		c[name] = servertest.Redis(s.t, servers.RedisOptions{})
	}
	s.addUsers(4, reshardRows)
	return c
}

func (c cacheShards) counts(s *shop) map[string]int {
	counts := map[string]int{}
	for name, cache := range c {
		counts[name] = len(cache.Client().Keys(s.t.Context(), "user:*").Val())
	}
	return counts
}

// wantShares expects each shard to hold its share of the rows, to within 5% of that.
func (c cacheShards) wantShares(s *shop, shares map[string]float64) {
	s.t.Helper()
	total, counts := 0, c.counts(s)
	for name, count := range counts {
		if total += count; float64(count) < 0.95*shares[name]*reshardRows || float64(count) > 1.05*shares[name]*reshardRows {
			s.t.Fatalf("the shards hold %v, want shares of %v", counts, shares)
		}
	}
	if total != reshardRows {
		s.t.Fatalf("the shards hold %v, want %d in all", counts, reshardRows)
	}
}

// findsRows is a reader that follows the routing table. It looks again if that has changed meanwhile.
func (c cacheShards) findsRows(s *shop) error {
	table, err := getRoutes(s.Addr, "")
	for i := 0; i < 50 && err == nil; i++ {
		key := fmt.Sprint("user:", 1+rand.IntN(reshardRows))
		if name, _ := table.shardOf(key); c[name].Client().Exists(context.Background(), key).Val() == 0 {
			if later, _ := getRoutes(s.Addr, ""); later.Version == table.Version {
				return fmt.Errorf("version %d of the routes has %s on %s, which lacks it", table.Version, key, name)
			}
		}
	}
	return err
}

func growsAndDrains(s *shop) {
	c := newCacheShards(s, "b", "c", "d")
	c.use(s, map[string]int{"a": 1, "b": 1, "c": 1})
	s.catchUp()
	whileReading(s.t, func() error { return c.findsRows(s) }, func() {
		before := c.counts(s)
		c.use(s, map[string]int{"a": 1, "b": 1, "c": 1, "d": 1})
		s.expect(0, "reload")
		s.Wait()
		after := c.counts(s)
		if before["d"] = after["d"]; !maps.Equal(before, after) || after["d"] > reshardRows*27/100 {
			s.t.Errorf("the shards went from %v to %v", before, after)
		}
		if rows := s.Status().Sinks[0].Rows; rows > reshardRows*27/100 {
			s.t.Errorf("%d rows were written", rows)
		}
		s.expect(0, "status", "run tailrace switch user")
		for _, step := range []struct {
			command string
			shards  int
		}{{"switch user", 4}, {"switch user --back", 3}, {"switch user", 4}} {
			s.expect(0, step.command)
			if table, err := getRoutes(s.Addr, ""); err != nil || len(table.Rules[0].Shards) != step.shards {
				s.t.Errorf("after %s the routes are %+v (%v)", step.command, table.Rules[0].Shards, err)
			}
			s.exec("UPDATE users SET visits = visits + 1 WHERE id % 100 = 0")
		}
		s.expect(0, "prune --yes")
		c.wantShares(s, map[string]float64{"a": 0.25, "b": 0.25, "c": 0.25, "d": 0.25})

		c.use(s, map[string]int{"a": 1, "c": 1, "d": 2})
		s.expect(2, "reload", "b at .* still has its rows.*weight: 0")
		c.use(s, map[string]int{"a": 1, "b": 0, "c": 1, "d": 2})
		s.expect(0, "reload")
		s.expect(0, "switch user")
		s.expect(0, "prune --yes")
		c.use(s, map[string]int{"a": 1, "c": 1, "d": 2})
		s.expect(0, "reload")
		s.Wait()
		c.wantShares(s, map[string]float64{"a": 0.25, "c": 0.25, "d": 0.5})
	})
	s.expect(0, "verify")
	if strings.Contains(s.Log(), "emptied") {
		s.t.Error("a change of the shards was taken for a loss")
	}
}

func splitsOneServer(s *shop) {
	c := newCacheShards(s, "b")
	s.source = "watch: false\n" + s.source
	s.rules(userRule)
	s.catchUp()
	c["b"].Client().Set(s.t.Context(), "user:99999", "theirs", 0)
	c.use(s, map[string]int{"a": 1, "b": 1})
	s.expect(2, "reload", "shard b already has entries")
	c["b"].Client().FlushAll(s.t.Context())
	s.expect(0, "plan", "reshard user in cache", "on tailrace switch user")
	s.expect(0, "reload")
	s.Kill()
	s.Start()
	s.expect(0, "switch user")
	s.expect(0, "prune --yes")
	c.wantShares(s, map[string]float64{"a": 0.5, "b": 0.5})
	s.expect(0, "verify")
}

// useDatabases makes the sink cache some databases on the source's server, named $db_0 and so on.
func (s *shop) useDatabases(count int) {
	s.exec("GRANT ALL ON `$db\\_%`.* TO " + servers.ReaderUser)
	s.sinks = fmt.Sprintf("  cache:\n    type: mysql\n    password: %q\n    shards:\n", servers.ReaderPassword)
	for i := range count {
		s.sinks += fmt.Sprintf("      - {name: s%d, url: \"%s/$db_%[1]d\"}\n", i, s.mysql.URL())
	}
}

// tableSizes counts the rows of each table that has any, by its name after $db_.
func (s *shop) tableSizes() map[string]int {
	sizes := map[string]int{}
	for _, r := range servertest.Rows(s.t, s.root, s.expand(`SELECT CONCAT(TABLE_SCHEMA, '.', TABLE_NAME) FROM information_schema.TABLES
		WHERE TABLE_SCHEMA LIKE '$db\\_%' AND TABLE_NAME LIKE 'users%'`)) {
		if rows := len(servertest.Rows(s.t, s.root, "SELECT id FROM "+r[0])); rows > 0 {
			sizes[strings.TrimPrefix(r[0], s.db+"_")] = rows
		}
	}
	return sizes
}

func changesMethods(s *shop) {
	const rule = "name: user, table: $db.users, sink: cache, "
	s.addUsers(4, 400)
	s.useDatabases(2)
	s.rules(rule)
	s.catchUp()
	s.rules(rule + "shard: {method: ketama}")
	s.expect(2, "reload", "s0 and s1 have the same address")
	for _, step := range []struct {
		fields string
		// want is nil where a hash decides.
		want map[string]int
	}{
		{"shard: {method: mod}", map[string]int{"0.users": 200, "1.users": 200}},
		{"shard: {method: broadcast}", map[string]int{"0.users": 400, "1.users": 400}},
		{"shard: {method: range, bounds: [101]}", map[string]int{"0.users": 100, "1.users": 300}},
		{"shard: {method: crc32, by: email}", nil},
		{"shard: {method: java, tables: 4}", map[string]int{"0.users_0": 100, "1.users_1": 100, "0.users_2": 100, "1.users_3": 100}},
		{"into: users_all, shard: {method: mod, by: visits * 2}", map[string]int{"0.users_all": 400}},
	} {
		s.rules(rule + step.fields)
		s.expect(0, "reload")
		s.exec("UPDATE users SET visits = visits + 1, email = CONCAT('x', email) WHERE id % 7 = 0")
		s.expect(0, "switch user")
		s.expect(0, "prune --yes")
		s.expect(0, "verify")
		if got := s.tableSizes(); step.want != nil && !maps.Equal(got, step.want) || step.want == nil && (len(got) != 2 || got["0.users"]+got["1.users"] != 400) {
			s.t.Fatalf("with %s the tables hold %v, want %v", step.fields, got, step.want)
		}
	}
}

func splitsRanges(s *shop) {
	s.addUsers(4, 100)
	s.useDatabases(3)
	s.rules("name: user, table: $db.users, sink: cache, switch: auto, shard: {method: range, bounds: [50], split_rows: 500}")
	s.catchUp()
	awaitRanges := func(least, most int) {
		servertest.Eventually(s.t, "the ranges", func() error {
			table, err := getRoutes(s.Addr, "")
			if err == nil && (len(table.Rules[0].Owners) < least || len(table.Rules[0].Owners) > most) {
				return fmt.Errorf("the owners are %v", table.Rules[0].Owners)
			}
			return err
		})
		s.Wait()
		s.expect(0, "prune --yes")
		s.expect(0, "verify")
	}
	s.addUsers(101, 4000)
	awaitRanges(8, 17)
	if sizes := slices.Collect(maps.Values(s.tableSizes())); len(sizes) != 3 || slices.Max(sizes)-slices.Min(sizes) > 600 {
		s.t.Errorf("the shards hold %v", sizes)
	}
	s.exec("DELETE FROM users WHERE id % 20 > 0")
	awaitRanges(3, 3)
}

func refusesLossyMoves(s *shop) {
	const rule = "table: $db.users, sink: cache, "
	s.useDatabases(2)
	s.rules(rule + "name: user")
	s.catchUp()
	refused := func(fields, reason string) {
		s.t.Helper()
		s.rules(rule + "shard: {method: mod}, " + fields)
		s.expect(2, "reload", reason)
	}
	refused("name: user, backfill: false", "would not follow")
	refused("name: user, deletes: ignore", "cannot have several generations")
	s.rules(rule + "name: user, deletes: ignore")
	s.expect(0, "reload")
	s.Wait()
	refused("name: renamed, deletes: ignore", "may be the only copy")
	s.rules(rule + "name: other, into: others")
	s.expect(0, "reload")
	s.expect(0, "prune --yes", "kept as they may be")
	refused("name: returned, deletes: ignore", "may be the only copy")
}

func refusesForeignShard(s *shop) {
	const rule = "name: user, table: $db.users, sink: cache"
	s.useDatabases(2)
	s.rules(rule)
	s.catchUp()
	s.exec("CREATE DATABASE $db_theirs", "CREATE TABLE $db_theirs.users LIKE users", "INSERT INTO $db_theirs.users (id, email) VALUES (9999, '')")
	s.sinks = strings.Replace(s.sinks, "$db_1", "$db_theirs", 1)
	s.rules(rule)
	s.expect(2, "reload", "shard s1 already has entries")
	s.Stop()
	s.expect(2, "run --once", "shard s1 already has entries")
}

func sparesSourceTable(s *shop) {
	s.useDatabases(1)
	s.rules("name: user, table: $db.users, sink: cache")
	s.catchUp()
	s.rules("name: onward, table: $db_0.users, sink: cache, into: users_onward")
	s.expect(0, "reload")
	s.Wait()
	s.expect(0, "prune --yes", "nothing to delete")
	if sizes := s.tableSizes(); !maps.Equal(sizes, map[string]int{"0.users": 3, "0.users_onward": 3}) {
		s.t.Errorf("the tables hold %v", sizes)
	}
}
