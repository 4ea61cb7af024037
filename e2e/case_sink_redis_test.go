package e2e

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/tailrace-cdc/tailrace/internal/servers"
	"github.com/tailrace-cdc/tailrace/internal/servers/servertest"
)

func init() {
	for _, shape := range []string{"string", "hash"} {
		caseSinks["redis-"+shape] = func(p *casePlay) caseSink {
			server := servertest.Redis(p.t, servers.RedisOptions{})
			return &redisCaseSink{server, p.t.Context(), p.reach("sinks", server.Addr), shape}
		}
	}
	caseDirectives["redis"] = onRedis((*redisCaseSink).command)
	caseDirectives["plant"] = onRedis((*redisCaseSink).plant)
	caseDirectives["restart-redis"] = onRedis(func(s *redisCaseSink, _ string) error {
		s.Kill()
		return s.Restart(s.ctx)
	})
}

func onRedis(action func(*redisCaseSink, string) error) func(*casePlay, string) error {
	return func(p *casePlay, arg string) (err error) {
		for _, sink := range p.sinks {
			if s, ok := sink.(*redisCaseSink); ok {
				err = errors.Join(err, action(s, arg))
			}
		}
		return err
	}
}

type redisCaseSink struct {
	*servers.Redis
	ctx         context.Context
	addr, shape string
}

func (s *redisCaseSink) section() map[string]any {
	return map[string]any{"type": "redis", "url": "redis://" + s.addr}
}

func (s *redisCaseSink) adapt(rule map[string]any) { rule["as"] = s.shape }

func (s *redisCaseSink) entries() (map[string]string, error) {
	keys, err := s.Client().Keys(s.ctx, "*").Result()
	if err != nil {
		return nil, err
	}
	keys = slices.DeleteFunc(keys, func(key string) bool { return strings.HasPrefix(key, "tailrace:") })
	entries := make(map[string]string, len(keys))
	for some := range slices.Chunk(keys, 1000) {
		if err := s.read(some, entries); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

func (s *redisCaseSink) read(keys []string, entries map[string]string) error {
	if s.shape == "string" {
		values, err := s.Client().MGet(s.ctx, keys...).Result()
		for i, value := range values {
			if text, present := value.(string); present {
				entries[keys[i]] = text
			}
		}
		return err
	}
	replies, err := s.Client().Pipelined(s.ctx, func(pipe redis.Pipeliner) error {
		for _, key := range keys {
			pipe.HGetAll(s.ctx, key)
		}
		return nil
	})
	for i, reply := range replies {
		if fields := reply.(*redis.MapStringStringCmd).Val(); len(fields) > 0 {
			entries[keys[i]] = fmt.Sprintf("%q", fields)
		}
	}
	return err
}

func (s *redisCaseSink) text(row string) string {
	if s.shape == "string" {
		return row
	}
	return fmt.Sprintf("%q", hashFields(row))
}

// hashFields has each field as its JSON, except that strings are bare and nulls absent.
func hashFields(row string) map[string]string {
	fields := map[string]string{}
	for name, value := range jsonFields(row) {
		text := string(value)
		if _ = json.Unmarshal(value, &text); string(value) != "null" { // only a string unmarshals
			fields[name] = text
		}
	}
	return fields
}

// command runs a command, whose words may be in double quotes. A reply of nil is a failure.
func (s *redisCaseSink) command(line string) error {
	reader := csv.NewReader(strings.NewReader(line))
	reader.Comma = ' '
	words, err := reader.Read()
	if err != nil {
		return err
	}
	args := make([]any, len(words))
	for i, word := range words {
		args[i] = word
	}
	return s.Client().Do(s.ctx, args...).Err()
}

// plant writes an entry as another program would.
func (s *redisCaseSink) plant(entry string) error {
	key, row := cutEntry(entry)
	if s.shape == "string" {
		return s.Client().Set(s.ctx, key, row, 0).Err()
	}
	return s.Client().HSet(s.ctx, key, hashFields(row)).Err()
}
