package e2e

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/tailrace-cdc/tailrace/internal/servers"
	"github.com/tailrace-cdc/tailrace/internal/servers/servertest"
)

type chaosRedis struct{ *servers.Redis }

func newChaosRedis(t *testing.T, _ servers.MySQLOptions) chaosSink {
	return chaosRedis{servertest.Redis(t, servers.RedisOptions{})}
}

func (r chaosRedis) addr() string { return r.Addr }

func (chaosRedis) options(via string) string { return `{type: redis, url: "redis://` + via + `"}` }

func isHashRule(name string) bool { return name == "order" || name == "item" }

func (chaosRedis) placement(rule chaosRule) string {
	shape := "string"
	if isHashRule(rule.name) {
		shape = "hash"
	}
	return fmt.Sprintf(`key: "%s:{%s}", as: %s`, rule.name, rule.key, shape)
}

func (chaosRedis) layouts() []string {
	return []string{`key: "moving:b:{id}"`, `key: "moving:c:{id}", switch: manual`, `key: "moving:{id}", columns: [id]`}
}

func (r chaosRedis) read(ctx context.Context) (chaosEntries, error) {
	keys, err := r.Client().Keys(ctx, "*").Result()
	if err != nil {
		return nil, err
	}
	pipe, replies := r.Client().Pipeline(), map[string]redis.Cmder{}
	for _, key := range keys {
		if rule, _, _ := strings.Cut(key, ":"); isHashRule(rule) {
			replies[key] = pipe.HGetAll(ctx, key)
		} else if rule != "tailrace" {
			replies[key] = pipe.Get(ctx, key)
		}
	}
	_, _ = pipe.Exec(ctx) // each reply has its error
	held := chaosEntries{}
	for key, reply := range replies {
		if err := reply.Err(); err != nil && !errors.Is(err, redis.Nil) {
			return nil, err
		}
		if hash, ok := reply.(*redis.MapStringStringCmd); ok && len(hash.Val()) > 0 {
			held[key] = hash.Val()
		} else if text, ok := reply.(*redis.StringCmd); ok && text.Err() == nil {
			held[key] = chaosEntryFromJSON(text.Val())
		}
	}
	return held, nil
}

func (r chaosRedis) setbacks() map[string]func(context.Context) error {
	crash := func(ctx context.Context) error {
		r.Kill()
		return r.Restart(ctx)
	}
	return map[string]func(context.Context) error{
		"flush Redis":                   func(ctx context.Context) error { return r.Client().FlushAll(ctx).Err() },
		"kill Redis, with an old state": crash,
		"kill Redis after a snapshot": func(ctx context.Context) error {
			err := r.Client().Save(ctx).Err()
			time.Sleep(rand.N(500 * time.Millisecond)) // the writes that will be lost
			return errors.Join(err, crash(ctx))
		},
	}
}
