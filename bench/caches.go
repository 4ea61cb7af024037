package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/tailrace-cdc/tailrace/internal/servers"
)

// clusterStore is a Redis Cluster. Its masters serve for all but lookups by key.
type clusterStore struct {
	shardedRedis
	cluster *servers.RedisCluster
}

func startCluster(ctx context.Context) (store, error) {
	cluster, err := servers.StartRedisCluster(ctx, servers.RedisOptions{})
	if err != nil {
		return nil, err
	}
	s := clusterStore{cluster: cluster}
	for _, node := range cluster.Nodes {
		s.shardedRedis = append(s.shardedRedis, redisStore{node, node.Client()})
	}
	return s, nil
}

func (s clusterStore) sinkConfig() string { return "{type: redis, cluster: " + s.cluster.Addrs() + "}" }

func (s clusterStore) snapshot(ctx context.Context) (func(context.Context) error, error) {
	var restores []func(context.Context) error
	for _, master := range s.shardedRedis {
		restore, err := master.snapshot(ctx)
		if restores = append(restores, restore); err != nil {
			return nil, err
		}
	}
	return func(ctx context.Context) (err error) {
		for _, restore := range restores {
			err = errors.Join(err, restore(ctx))
		}
		return err
	}, nil
}

func (s clusterStore) get(ctx context.Context, keys []string) (values []string, err error) {
	replies, err := s.cluster.Client.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		for _, key := range keys {
			pipe.Get(ctx, key)
		}
		return nil
	})
	for _, reply := range replies {
		values = append(values, reply.(*redis.StringCmd).Val())
	}
	return values, err
}

func (s clusterStore) close() { s.cluster.Close() }

type memcachedStore struct{ server *servers.Memcached }

func startMemcached(ctx context.Context) (store, error) {
	server, err := servers.StartMemcached(ctx, "-m", "8192")
	return memcachedStore{server}, err
}

func (s memcachedStore) addr() string { return s.server.Addr }

func (s memcachedStore) sinkConfig() string {
	return fmt.Sprintf("{type: memcached, url: %q}", s.server.URL())
}

func (memcachedStore) placement(t table) string { return keyTemplate(t) }

// empty starts the server again, since a flush would leave it entries to reclaim during a round.
func (s memcachedStore) empty(ctx context.Context) error {
	s.server.Kill()
	return s.server.Restart(ctx)
}

// snapshot keeps the claims, and the markers that they name.
func (s memcachedStore) snapshot(ctx context.Context) (func(context.Context) error, error) {
	keys := []string{"tailrace:claims"}
	values, err := s.get(ctx, keys)
	if err == nil {
		keys = append(keys, "tailrace:marker:"+strings.Split(values[0], `"`)[1])
		values, err = s.get(ctx, keys)
	}
	return func(ctx context.Context) error {
		err := s.empty(ctx)
		for i, key := range keys {
			_, failure := s.server.Ask(ctx, fmt.Sprintf("set %s 0 0 %d", key, len(values[i])), values[i])
			err = errors.Join(err, failure)
		}
		return err
	}, err
}

func (s memcachedStore) get(ctx context.Context, keys []string) ([]string, error) {
	answer, err := s.server.Ask(ctx, "get "+strings.Join(keys, " "))
	values := make([]string, len(keys))
	for i, key := range keys {
		if rest, found := strings.CutPrefix(answer, "VALUE "+key+" "); found {
			_, rest, _ = strings.Cut(rest, "\r\n")
			values[i], answer, _ = strings.Cut(rest, "\r\n")
		}
	}
	return values, err
}

func (s memcachedStore) count(ctx context.Context) (int, error) {
	entries, err := s.server.Entries(ctx)
	return len(entries), err
}

func (s memcachedStore) close() { s.server.Close() }
