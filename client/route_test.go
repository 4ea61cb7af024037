package client_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/tailrace-cdc/tailrace/client"
	"github.com/tailrace-cdc/tailrace/internal/servers"
	"github.com/tailrace-cdc/tailrace/internal/servers/servertest"
)

const (
	orders       = 60
	shardedRules = `
sinks:
  shards:
    type: mysql
    password: %q
    shards:
      - {name: a, url: "%[2]s/shard_a"}
      - {name: b, url: "%[2]s/shard_b", weight: 2}
      #- {name: c, url: "%[2]s/shard_c"}
rules:
  - {name: key, table: app.orders, sink: shards}
  - {name: mod, table: app.orders, sink: shards, into: "mod_{pad(_part, 2)}", shard: {by: user, method: mod, tables: 4}}
  - {name: java, table: app.orders, sink: shards, into: "java_{id %% 2}", shard: {by: lower(email), method: java}}
  - {name: range, table: app.orders, sink: shards, into: ranges, shard: {by: at, method: range, bounds: [2027-01-20, 2027-02-10]}}
  - {name: decimal, table: app.orders, sink: shards, into: decimals, shard: {by: total, method: crc32}}
  - {name: bytes, table: app.orders, sink: shards, into: bytes, shard: {by: code}}
  - {name: everywhere, table: app.orders, sink: shards, into: copies, shard: {method: broadcast}}
`
)

func orderValues(row []string) []client.Value {
	id, user := must(strconv.ParseUint(row[0], 10, 64)), client.Null("user")
	if row[1] != servertest.Null {
		user = client.Int("user", must(strconv.ParseInt(row[1], 10, 64)))
	}
	return []client.Value{
		client.Uint(client.Key, id), client.Uint("id%2", id%2), user, client.Text("lower(email)", strings.ToLower(row[2])),
		client.Moment("at", row[3]), client.Decimal("total", row[4]), client.Bytes("code", []byte(row[5])),
	}
}

func (s site) testRoutes(t *testing.T) {
	must(0, s.mysql.Exec("CREATE TABLE app.orders (id INT PRIMARY KEY, user INT, email VARCHAR(40), at DATETIME(3), total DECIMAL(8,2), code BINARY(16))",
		fmt.Sprintf(`INSERT INTO app.orders WITH RECURSIVE ns (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM ns WHERE n < %d)
		SELECT n, NULLIF(CAST(n AS SIGNED) - 20, 3), CONCAT('Ann', n * n, '@Example.com'), '2027-01-01' + INTERVAL n DAY, n / 2, UNHEX(MD5(n)) FROM ns`, orders)))
	r := s.start(t, fmt.Sprintf(shardedRules, servers.ReaderPassword, s.mysql.URL()))
	ctx := t.Context()
	router := must(r.Follow(ctx))
	var oneAtATime sync.Mutex
	rowsIn := func(_ context.Context, p client.Place) ([][]string, error) {
		oneAtATime.Lock()
		defer oneAtATime.Unlock()
		return r.sql(fmt.Sprintf("SELECT * FROM %s.%s", p.Shard.Database, p.Table)), nil
	}
	// check finds each row where Locate says, and once in a Gather. It returns how many copies the shards hold.
	check := func(rule string) (copies int) {
		route, held := must(router.Route(rule)), map[string]bool{}
		gathered := 0
		for odd := range int64(1 + strings.Count(route.Into, "id % 2")) {
			places := must(route.Places(client.Int("id % 2", odd)))
			for i, rows := range must(client.Scatter(ctx, places, rowsIn)) {
				for _, row := range rows {
					held[fmt.Sprint(places[i], row[0])] = true
				}
			}
			gathered += len(must(client.Gather(ctx, route, rowsIn, orderValues, client.Int("id % 2", odd))))
		}
		expect(t, fmt.Sprint(rule, gathered), fmt.Sprint(rule, orders))
		for _, row := range r.sql("SELECT * FROM app.orders") {
			if place := must(route.Locate(orderValues(row)...)); !held[fmt.Sprint(place, row[0])] {
				t.Errorf("%s: row %s is not in %v", rule, row[0], place)
			}
		}
		return len(held)
	}
	for _, rule := range []string{"key", "mod", "java", "range", "decimal", "bytes", "everywhere"} {
		expect(t, check(rule), orders)
	}

	_, noRule := router.Route("nothing")
	_, otherValue := must(router.Route("java")).Locate(client.Text("email", "Ann"))
	_, noTable := must(router.Route("java")).Locate(client.Text("lower(email)", "ann"))
	_, failed := client.Gather(ctx, must(router.Route("key")), func(context.Context, client.Place) ([][]string, error) { return nil, errDatabase }, orderValues)
	for want, err := range map[string]error{"nothing": noRule, "lower(email)": otherValue, "id % 2": noTable, errDatabase.Error(): failed} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}

	must(0, os.WriteFile(r.config, []byte(strings.Replace(string(must(os.ReadFile(r.config))), "#- ", "- ", 1)), 0o600))
	r.command("reload")
	expect(t, r.Wait(ctx), nil)
	for _, rule := range []string{"key", "mod"} {
		check(rule)
		r.command("switch", rule)
		servertest.Eventually(t, "the new table", func() error {
			if !slices.ContainsFunc(must(must(router.Route(rule)).Places()), func(p client.Place) bool { return p.Shard.Name == "c" }) {
				return errors.New("it has no shard c")
			}
			return nil
		})
	}
	expect(t, check("key") > orders, true)
	check("mod")
	r.command("prune", "--yes")
	expect(t, check("key")+check("mod"), 2*orders)

	expect(t, router.Err(), nil)
	r.process.Kill()
	servertest.Eventually(t, "the outage", func() error {
		if router.Err() == nil {
			return errors.New("it has not been noticed")
		}
		return nil
	})
	check("key")
}
