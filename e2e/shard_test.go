package e2e

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"net/http"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/rig"
	"github.com/tailrace-cdc/tailrace/internal/servers"
	"github.com/tailrace-cdc/tailrace/internal/servers/servertest"
)

// routingTable is the answer of /v1/routes, as the manual describes it.
type routingTable struct {
	Version int64
	Rules   []struct {
		Rule   string
		Shards []struct{ Name, Address string }
		Slots  []int
		Owners []int
	}
}

func getRoutes(addr, query string) (table routingTable, err error) {
	response, err := http.Get("http://" + addr + "/v1/routes" + query)
	if err != nil {
		return table, err
	}
	defer response.Body.Close()
	err = json.NewDecoder(response.Body).Decode(&table)
	return table, err
}

// shardOf is what an application does with the first rule's table.
func (table routingTable) shardOf(value string) (name, address string) {
	rule := table.Rules[0]
	shard := rule.Shards[rule.Slots[crc32.ChecksumIEEE([]byte(value))%1024]]
	return shard.Name, shard.Address
}

func TestShardedRedis(t *testing.T) {
	t.Parallel()
	const rows = 3000
	mysql, caches := servertest.MySQL(t, servers.MySQLOptions{}), map[string]*servers.Redis{}
	config := rig.Source(mysql.Addr) + "rules: [{name: item, table: shop.items, sink: cache, key: 'item:{id}'}]\nsinks:\n  cache:\n    type: redis\n    shards:\n"
	for weight, name := range []string{"drained", "small", "large"} {
		caches[name] = servertest.Redis(t, servers.RedisOptions{})
		config += fmt.Sprintf("      - {name: %s, url: %q, weight: %d}\n", name, caches[name].URL(), weight)
	}
	if err := mysql.Exec(append(numbersTable, "CREATE DATABASE shop", fmt.Sprint("CREATE TABLE shop.items (PRIMARY KEY (id)) SELECT n AS id FROM util.numbers WHERE n <= ", rows))...); err != nil {
		t.Fatal(err)
	}
	tailrace := rig.New(t, config)
	tailrace.Start()
	tailrace.Wait()
	table, err := getRoutes(tailrace.Addr, "")
	if err != nil {
		t.Fatal(err)
	}
	// A shard that loses its data is filled again.
	caches["small"].Client().FlushAll(t.Context())
	tailrace.Wait()
	counts := map[string]int{}
	for id := 1; id <= rows; id++ {
		key := fmt.Sprint("item:", id)
		name, address := table.shardOf(key)
		if counts[name]++; address != caches[name].Addr || caches[name].Client().Exists(t.Context(), key).Val() != 1 {
			t.Fatalf("%s is not on %s at %s", key, name, address)
		}
	}
	for name, cache := range caches {
		if held := len(cache.Client().Keys(t.Context(), "item:*").Val()); held != counts[name] {
			t.Errorf("%s holds %d keys, want %d", name, held, counts[name])
		}
	}
	if share := float64(counts["large"]) / rows; share < 0.63 || share > 0.70 {
		t.Errorf("the shards hold %v", counts)
	}
	name, _ := table.shardOf("item:7")
	if got := tailrace.Run("route", "item", "item:7"); strings.TrimSpace(got.Stdout) != name+" item:7" {
		t.Errorf("route gives %s, want %s", got, name)
	}
	tailrace.Stop()
	tailrace.Start()
	if again, err := getRoutes(tailrace.Addr, fmt.Sprintf("?after=%d&timeout=1ms", table.Version)); err != nil || again.Version != table.Version {
		t.Errorf("after a restart the version is %d (%v), want %d", again.Version, err, table.Version)
	}
}
