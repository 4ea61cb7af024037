package client

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"

	"github.com/redis/go-redis/v9"
)

// ErrParked means that an entry was malformed, or that a sink refused it.
var ErrParked = errors.New("not stored")

// Buffer is the stream of one table of a write-behind source. It is safe for concurrent use.
type Buffer struct {
	// Redis may be a pipeline, if the entries' names are not needed.
	Redis  redis.Cmdable
	Stream string
}

// Entry names what was appended.
type Entry string

// Upsert appends a whole row, which is anything that marshals to a JSON object. After an error it
// may or may not have been appended, and is safe to append again.
func (b Buffer) Upsert(ctx context.Context, row any) (Entry, error) { return b.add(ctx, "upsert", row) }

// Delete appends the removal of a row, of which only the primary key is needed.
func (b Buffer) Delete(ctx context.Context, key any) (Entry, error) { return b.add(ctx, "delete", key) }

func (b Buffer) add(ctx context.Context, op string, row any) (Entry, error) {
	document, err := json.Marshal(row)
	if err != nil {
		return "", err
	}
	if document[0] != '{' {
		return "", errors.New("a row must marshal to a JSON object; pass a struct, a map or a json.RawMessage")
	}
	id, err := b.Redis.XAdd(ctx, &redis.XAddArgs{Stream: b.Stream, Values: []any{"op", op, "row", document}}).Result()
	return Entry(b.Stream + "/" + id), err
}

// WaitStored returns once the named sinks, or all, hold an entry's row or a later one. It fails
// with ErrParked if one of them never will, and takes no notice of other parked entries.
func (a API) WaitStored(ctx context.Context, entry Entry, sinks ...string) error {
	if entry == "" {
		return errors.New("there is no entry to wait for; check the error of Upsert or Delete")
	}
	return a.wait(ctx, url.Values{"sink": sinks, "entry": {string(entry)}})
}
