package client

import (
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"
)

// Redis returns the store on a server, a Cluster or Sentinel's master. The client must read from
// masters, as it does by default: a replica may not have had an invalidation yet.
func Redis(client redis.UniversalClient) Store { return redisStore{client} }

type redisStore struct{ client redis.UniversalClient }

var swapScript = redis.NewScript(`
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
if ARGV[3] == '0' then return redis.call('DEL', KEYS[1]) end
redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3])
return 1`)

func (s redisStore) get(ctx context.Context, key string) (string, error) {
	entry, err := s.client.Get(ctx, key).Result()
	if errors.Is(err, redis.Nil) {
		return "", ErrMiss
	}
	return entry, err
}

func (s redisStore) add(ctx context.Context, key, entry string, ttl time.Duration) error {
	return s.client.SetNX(ctx, key, entry, max(ttl, time.Millisecond)).Err()
}

func (s redisStore) swap(ctx context.Context, key, lease, entry string, ttl time.Duration) error {
	return swapScript.Run(ctx, s.client, []string{key}, lease, entry, ttl.Milliseconds()).Err()
}
