package redis

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/tailrace-cdc/tailrace/internal/redisconn"

	goredis "github.com/redis/go-redis/v9"

	"github.com/tailrace-cdc/tailrace/internal/row"
	"github.com/tailrace-cdc/tailrace/sinks"
)

func (s *sink) Compare(ctx context.Context, ops []sinks.Op) ([]sinks.Match, error) {
	pipe, asked := s.client.Pipeline(), make([]*goredis.Cmd, len(ops))
	mget := append(make([]any, 0, 1+len(ops)), "mget")
	for i := range ops {
		op := &ops[i]
		switch question := questionFor(op); {
		case question != nil:
			asked[i] = pipe.Do(ctx, question...)
		case s.isCluster():
			asked[i] = pipe.Do(ctx, "get", op.Key)
		default:
			mget = append(mget, &op.Key)
		}
	}
	values := goredis.NewSliceCmd(ctx, mget...)
	if len(mget) > 1 {
		_ = pipe.Process(ctx, values)
	}
	sent, _ := pipe.Exec(ctx)
	if err := redisconn.FirstError(slices.DeleteFunc(sent, func(c goredis.Cmder) bool { return redisconn.IsWrongType(c.Err()) })); err != nil {
		return nil, s.server.Explain(err)
	}
	strs, matches := values.Val(), make([]sinks.Match, len(ops))
	for i := range ops {
		var reply any
		var err error
		if asked[i] == nil {
			reply, strs = strs[0], strs[1:]
		} else {
			reply, err = asked[i].Result()
		}
		switch _, mark, _ := ops[i].Member(); {
		case redisconn.IsWrongType(err) && mark == 0:
			matches[i] = sinks.Different
		case reply != nil && !errors.Is(err, goredis.Nil):
			matches[i] = judge(&ops[i], mark, reply)
		}
	}
	return matches, nil
}

// questionFor returns the command that reads an operation's entry, or nil if that is GET.
func questionFor(op *sinks.Op) []any {
	switch key, mark, member := op.Member(); {
	case mark == sinks.FieldMark:
		return []any{"hget", key, member}
	case mark == sinks.SetMark:
		return []any{"sismember", key, member}
	case mark == sinks.SortedSetMark:
		return []any{"zscore", key, member}
	case mark == sinks.BloomMark:
		question := []any{"bitfield_ro", key}
		for _, offset := range op.Target.Filter.AppendOffsets(nil, member) {
			question = append(question, "get", "u1", offset)
		}
		return question
	case op.Action == sinks.BeginFill:
		return []any{"getrange", key, 0, len(op.Body) - 1}
	case op.Action == sinks.Remove && op.Target.Tombstone > 0:
		return []any{"get", key} // unlike MGET, it tells a key of another type from none
	case op.Action == sinks.Remove:
		return []any{"exists", key}
	case op.Target.Shape == sinks.Hash:
		return []any{"hgetall", key}
	case op.Target.Shape == sinks.List:
		return []any{"lrange", key, 0, -1}
	}
	return nil
}

// judge says what the answer to an operation's question means.
func judge(op *sinks.Op, mark byte, reply any) sinks.Match {
	var present, same bool
	switch held := reply.(type) {
	case int64:
		present, same = held > 0, true
	case string:
		present = op.Action != sinks.Remove || op.Target.Tombstone == 0 || held != sinks.TombstoneValue
		same = op.Action != sinks.Remove && (mark == sinks.SortedSetMark && sameNumber(held, op.Body) || op.IsValue(held))
	case []any:
		switch present = len(held) > 0; {
		case mark == sinks.BloomMark:
			present, same = op.Action == sinks.Put && !slices.Contains(held, any(int64(0))), true
		case op.Target.Shape == sinks.Hash:
			same = sameHash(op, held)
		default:
			same = slices.EqualFunc(held, slices.Collect(sinks.Items(op.Body)), func(item any, want string) bool {
				return item == want || !op.Target.Verbatim && row.SameObject(item.(string), want)
			})
		}
	}
	switch {
	case !present:
		return sinks.Absent
	case same && op.Action != sinks.Remove:
		return sinks.Same
	default:
		return sinks.Different
	}
}

func sameNumber(a, b string) bool {
	x, _ := strconv.ParseFloat(a, 64) // Redis and the rule have both made numbers
	y, _ := strconv.ParseFloat(b, 64)
	return x == y
}

func sameHash(op *sinks.Op, held []any) bool {
	values := make(map[any]any, len(held)/2)
	for i := 0; i+1 < len(held); i += 2 {
		values[held[i]] = held[i+1]
	}
	want := slices.Collect(sinks.Items(op.Body))
	for i := 0; i < len(want); i += 2 {
		if values[want[i]] != want[i+1] {
			return false
		}
	}
	return len(want) == len(held)
}
