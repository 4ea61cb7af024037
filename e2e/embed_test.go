package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tailrace-cdc/tailrace/e2e/rig"
	"github.com/tailrace-cdc/tailrace/internal/servers"
	"github.com/tailrace-cdc/tailrace/internal/servers/servertest"
)

const embedRules = `
rules:
  - name: product
    table: shop.products
    sink: cache
    key: "p:{id}"
    columns: [n]
    where: n != 0
    embed:
      brand: {one: shop.brands, on: {id: brand}, columns: [n]}
      parent: {one: shop.products, on: {id: n}, columns: [n]}
      links:
        many: shop.links
        on: {product: id}
        where: n % 3 != 0
        order_by: n desc
        limit: 3
        columns: [n]
        embed:
          brand: {one: shop.brands, on: {id: target}, columns: [n]}
`

// embedModel is the same rule in SQL.
const embedModel = `SELECT CONCAT('p:', p.id), CONCAT('{"n":', p.n,
	',"brand":', COALESCE((SELECT CONCAT('{"n":', n, '}') FROM shop.brands WHERE id = p.brand), 'null'),
	',"parent":', COALESCE((SELECT CONCAT('{"n":', n, '}') FROM shop.products WHERE id = p.n), 'null'),
	',"links":[', COALESCE((SELECT SUBSTRING_INDEX(GROUP_CONCAT(
		CONCAT('{"n":', l.n, ',"brand":', COALESCE(CONCAT('{"n":', b.n, '}'), 'null'), '}') ORDER BY l.n DESC, l.id SEPARATOR ';'), ';', 3)
		FROM shop.links l LEFT JOIN shop.brands b ON b.id = l.target WHERE l.product = p.id AND l.n % 3 != 0), ''), ']}')
	FROM shop.products p WHERE p.n != 0`

// TestEmbedsUnderRandomWrites changes every table that a rule reads, with cascades, partial
// row images and kills, and compares the entries with what SQL makes of the tables.
func TestEmbedsUnderRandomWrites(t *testing.T) {
	mysql, redis := servertest.MySQL(t, servers.MySQLOptions{Flavor: servers.MySQL84}), servertest.Redis(t, servers.RedisOptions{})
	if err := mysql.Exec("CREATE DATABASE shop", "USE shop",
		"CREATE TABLE brands (id INT PRIMARY KEY, n INT)",
		"CREATE TABLE products (id INT PRIMARY KEY, n INT, brand INT, KEY (n), KEY (brand))",
		`CREATE TABLE links (id INT PRIMARY KEY, n INT, product INT, target INT, KEY (product),
			FOREIGN KEY (target) REFERENCES brands (id) ON DELETE CASCADE ON UPDATE CASCADE)`); err != nil {
		t.Fatal(err)
	}
	tr := rig.New(t, rig.Source(mysql.Addr)+fmt.Sprintf("sinks: {cache: {type: redis, url: %q}}", redis.URL())+embedRules)
	tr.Start()
	conn, rng := servertest.Connect(t, mysql), rand.New(rand.NewPCG(1, 1))
	writes := []string{
		"INSERT IGNORE INTO shop.brands VALUES (?, ?)", "INSERT IGNORE INTO shop.products VALUES (?, ?, ?)",
		"INSERT IGNORE INTO shop.links VALUES (? * 12 + ?, ?, ?, ?)", "INSERT IGNORE INTO shop.links VALUES (? * 12 + ?, ?, ?, ?)",
		"UPDATE shop.brands SET n = ? WHERE id = ?", "UPDATE IGNORE shop.brands SET id = ? WHERE id = ?", "DELETE FROM shop.brands WHERE id = ? AND n > ?",
		"UPDATE shop.products SET n = ? WHERE id = ?", "UPDATE shop.products SET brand = ? WHERE id = ?",
		"UPDATE IGNORE shop.products SET id = ? WHERE id = ?", "DELETE FROM shop.products WHERE id = ? AND n > ?",
		"UPDATE shop.links SET n = ? WHERE product = ?", "UPDATE shop.links SET product = ? WHERE n = ? LIMIT 2", "DELETE FROM shop.links WHERE n = ? LIMIT 1",
	}
	for round := range 60 {
		servertest.Rows(t, conn, "SET binlog_row_image = "+map[bool]string{true: "MINIMAL", false: "FULL"}[round%7 == 6])
		for i := range 25 {
			write := writes[rng.IntN(len(writes))]
			for strings.Contains(write, "?") {
				write = strings.Replace(write, "?", fmt.Sprint(rng.IntN(12)), 1)
			}
			if servertest.Rows(t, conn, write); i == 12 && round%10 == 9 {
				tr.Kill()
				tr.Start()
			}
		}
		tr.Wait()
		want, got := map[string]string{}, map[string]string{}
		for _, entry := range servertest.Rows(t, conn, embedModel) {
			want[entry[0]] = strings.ReplaceAll(entry[1], ";", ",")
		}
		for _, key := range redis.Client().Keys(t.Context(), "p:*").Val() {
			got[key] = redis.Client().Get(t.Context(), key).Val()
		}
		if diff := cmp.Diff(want, got); diff != "" || len(want) == 0 && round > 2 {
			t.Fatalf("after round %d, of %d entries (-want +got):\n%s", round, len(want), diff)
		}
	}
	redis.Client().Set(t.Context(), redis.Client().Keys(t.Context(), "p:*").Val()[0], "{}", 0)
	var report struct{ Differences []struct{ Kind string } }
	if result := tr.Run("verify", "--repair", "--json"); json.Unmarshal([]byte(result.Stdout), &report) != nil || len(report.Differences) != 1 || result.Code != 0 {
		t.Errorf("verify did not mend just the one entry: %s", result)
	}
	if err := mysql.Exec("ALTER TABLE shop.products DROP INDEX brand"); err != nil {
		t.Fatal(err)
	}
	if result := tr.Run("check"); result.Code != 0 || strings.Count(result.Stdout, "ADD INDEX") != 1 || !strings.Contains(result.Stdout, "`products` ADD INDEX (`brand`)") {
		t.Errorf("check did not warn of just the one join: %s", result)
	}
}
