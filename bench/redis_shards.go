package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
)

// shardedRedis is several servers as one store.
type shardedRedis []redisStore

func startShards(ctx context.Context, opts options) (store, error) {
	var shards shardedRedis
	for range 4 {
		started, err := startRedis(ctx, opts)
		if err != nil {
			shards.close()
			return nil, err
		}
		shards = append(shards, started.(redisStore))
	}
	return shards, nil
}

func (s shardedRedis) sinkConfig() string {
	var items []string
	for _, shard := range s {
		items = append(items, fmt.Sprintf("{url: %q}", shard.server.URL()))
	}
	return "{type: redis, shards: [" + strings.Join(items, ", ") + "]}"
}

func (shardedRedis) placement(t table) string { return keyTemplate(t) }

func (s shardedRedis) empty(ctx context.Context) (err error) {
	for _, shard := range s {
		err = errors.Join(err, shard.empty(ctx))
	}
	return err
}

func (s shardedRedis) get(ctx context.Context, keys []string) ([]string, error) {
	found := make([]string, len(keys))
	for _, shard := range s {
		values, err := shard.get(ctx, keys)
		if err != nil {
			return nil, err
		}
		for i, value := range values {
			found[i] = cmp.Or(found[i], value)
		}
	}
	return found, nil
}

func (s shardedRedis) count(ctx context.Context) (total int, err error) {
	for _, shard := range s {
		count, failure := shard.count(ctx)
		total, err = total+count, errors.Join(err, failure)
	}
	return total, err
}

func (s shardedRedis) close() {
	for _, shard := range s {
		shard.close()
	}
}
