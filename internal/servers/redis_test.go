package servers_test

import (
	"slices"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/servers"
	"github.com/tailrace-cdc/tailrace/internal/servers/servertest"
)

func TestRedisRestartsFromItsLastSnapshot(t *testing.T) {
	ctx := t.Context()
	server := servertest.Redis(t, servers.RedisOptions{TLS: true, Args: []string{"--requirepass", "secret"}})
	must(t, server.Client().Set(ctx, "key", "saved", 0).Err())
	must(t, server.Client().Save(ctx).Err())
	must(t, server.Client().Set(ctx, "key", "lost", 0).Err())

	must(t, server.Restart(ctx))

	if got, err := server.Client().Get(ctx, "key").Result(); got != "saved" {
		t.Errorf("got %q, %v; want the saved value", got, err)
	}
}

func TestWatchSeesEveryChangeBeforeItStops(t *testing.T) {
	ctx := t.Context()
	server := servertest.Redis(t, servers.RedisOptions{})
	var keys []string
	stop, err := server.Watch(ctx, func(key string) { keys = append(keys, key) })
	must(t, err)

	must(t, server.Client().MSet(ctx, "a", 1, "b", 2).Err())
	must(t, server.Client().Del(ctx, "a").Err())
	stop()

	if want := []string{"a", "b", "a"}; !slices.Equal(keys, want) {
		t.Errorf("saw %v, want %v", keys, want)
	}
}
