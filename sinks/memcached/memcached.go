// Package memcached is the sink that keeps rows in one Memcached server. It speaks the text
// protocol itself, since no client library pipelines writes.
package memcached

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/tailrace-cdc/tailrace/config"
	"github.com/tailrace-cdc/tailrace/sinks"
)

// Driver makes Memcached sinks.
var Driver = sinks.Driver{
	Type: "memcached", Shapes: []sinks.Shape{sinks.String, sinks.List, sinks.Invalidate, sinks.Version}, ShardMethod: "ketama",
	Options: config.Connection{}, New: newSink,
}

const idleConns = 2

type sink struct {
	endpoint config.Endpoint
	writer   *writer
	// idle has connections for all but writes.
	idle     chan *conn
	listings listings
	// deposed is the last session that found its marker taken by another writer.
	deposed atomic.Pointer[string]
}

func newSink(section config.Section) (sinks.Sink, error) {
	var options config.Connection
	var errs config.Errors
	errs.Add(section.Decode(&options))
	endpoint, err := options.Resolve(config.Scheme{Name: "memcached", DefaultPort: 11211})
	errs.Add(err)
	if endpoint.Path != "" {
		errs.Add(options.URL.Errorf("Memcached has no databases; end the url after the port"))
	}
	if err == nil && ((endpoint.User == "") != (endpoint.Password == "") || strings.Contains(endpoint.User, " ")) {
		errs.Add(options.URL.Errorf("Memcached takes a user, without spaces, and a password together; give both or neither"))
	}
	if err := errs.Err(); err != nil {
		return nil, err
	}
	s := &sink{endpoint: endpoint, idle: make(chan *conn, idleConns)}
	s.deposed.Store(new(""))
	return s, nil
}

func (s *sink) Place() string { return "memcached://" + s.endpoint.Addr }

func (*sink) Encode(dst []byte, op *sinks.Op) []byte { return op.AppendValue(dst) }

func (s *sink) Apply(ctx context.Context, batch sinks.Batch) (failures []sinks.Failure, err error) {
	if s.writer == nil {
		if s.writer, err = newWriter(ctx, s.endpoint, &s.deposed); err != nil {
			return nil, s.explain(err)
		}
	}
	if failures, err = s.writer.apply(ctx, batch); err != nil {
		s.closeWriter()
	}
	return failures, s.explain(err)
}

func (s *sink) closeWriter() {
	if s.writer != nil {
		s.writer.close()
		s.writer = nil
	}
}

// borrow lends work a connection. It runs again on a new one if an idle one has been closed,
// as by a restart.
func (s *sink) borrow(ctx context.Context, work func(*conn) error) (err error) {
	var c *conn
	select {
	case c = <-s.idle:
		if err = work(c); !isHangUp(err) {
			return s.takeBack(c, err)
		}
		c.close()
	default:
	}
	if c, err = dial(ctx, s.endpoint); err != nil {
		return s.explain(err)
	}
	return s.takeBack(c, work(c))
}

func (s *sink) takeBack(c *conn, err error) error {
	if err == nil {
		select {
		case s.idle <- c:
			return nil
		default:
		}
	}
	c.close()
	return s.explain(err)
}

func (s *sink) Close() error {
	s.closeWriter()
	s.listings.close()
	for {
		select {
		case c := <-s.idle:
			c.close()
		default:
			return nil
		}
	}
}

// explain names the server in an error, and adds the cure where there is one.
func (s *sink) explain(err error) error {
	if err == nil {
		return nil
	}
	cure := ""
	if refused, ok := errors.AsType[refusal](err); ok {
		cure = refused.cure()
	}
	return fmt.Errorf("%s: %w%s", s.Place(), err, cure)
}
