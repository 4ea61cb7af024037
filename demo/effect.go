package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// shownKeys is how many changed keys are printed before the rest are counted.
const shownKeys = 5

// showEffect runs act, waits until Tailrace has caught up, and prints what
// changed in Redis and how long after the cause the last change came. The times
// are those of Redis's own keyspace notifications.
func (s *shop) showEffect(ctx context.Context, cause string, act func() error) error {
	changed := make(map[string]bool)
	var last time.Time
	stop, err := s.redis.Watch(ctx, func(key string) {
		if !strings.HasPrefix(key, "tailrace:") { // its own bookkeeping
			changed[key], last = true, time.Now()
		}
	})
	if err != nil {
		return err
	}
	start := time.Now()
	if err = act(); err == nil {
		_, err = s.tailrace.command(ctx, "wait")
	}
	stop()
	if err != nil {
		return err
	}

	if len(changed) == 0 {
		s.say(dim, "nothing changed in Redis")
		return nil
	}
	if err := s.showKeys(ctx, slices.SortedFunc(maps.Keys(changed), inNumberOrder)); err != nil {
		return err
	}
	s.say(green, "✓ in Redis %.1f ms after %s", 1000*last.Sub(start).Seconds(), cause)
	return nil
}

// inNumberOrder puts order:2 before order:10.
func inNumberOrder(a, b string) int {
	digits := func(key string) int { return len(key) - len(strings.TrimRight(key, "0123456789")) }
	return cmp.Or(cmp.Compare(digits(a), digits(b)), cmp.Compare(a, b))
}

func (s *shop) showKeys(ctx context.Context, keys []string) error {
	for _, key := range keys[:min(len(keys), shownKeys)] {
		value, err := s.describe(ctx, key)
		if err != nil {
			return err
		}
		s.say(plain, "%-15s %s", key, value)
	}
	s.showRest(len(keys) - shownKeys)
	return nil
}

// describe returns what Redis holds under key, on one line.
func (s *shop) describe(ctx context.Context, key string) (string, error) {
	redis := s.redis.Client()
	switch kind, err := redis.Type(ctx, key).Result(); kind {
	case "none":
		return s.paint(red, "removed"), nil
	case "string":
		return redis.Get(ctx, key).Result()
	case "hash":
		fields, err := redis.HGetAll(ctx, key).Result()
		var pairs []string
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			pairs = append(pairs, fmt.Sprintf("%s=%s", name, fields[name]))
		}
		return strings.Join(pairs, "  "), err
	default:
		return kind, err
	}
}
