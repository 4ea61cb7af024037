// Package redisstream is the source for write-behind: the application appends rows to Redis
// Streams, one for each table, and they stay there until every sink has them.
package redisstream

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tailrace-cdc/tailrace/canal/source"
	"github.com/tailrace-cdc/tailrace/config"
	"github.com/tailrace-cdc/tailrace/internal/redisconn"
	"github.com/tailrace-cdc/tailrace/internal/row"
)

// Driver makes write-behind sources.
var Driver = source.Driver{Type: "redis", Options: options{}, New: New}

type options struct {
	redisconn.Options `yaml:",inline"`
	Tables            config.Map[tableOptions] `yaml:"tables,required"`
	TimeZone          config.Text              `yaml:"time_zone"`
}

// Source is one Redis, shared by all lanes.
type Source struct {
	server *redisconn.Server
	zone   *time.Location
	// feeds are in the file's order.
	feeds []*feed
	// redefinitions counts the calls of Redefine.
	redefinitions atomic.Int64

	trimming sync.Mutex
	// trimmed has the last entry of each stream that is known to be gone.
	trimmed map[string]id
}

var _ source.Buffer = (*Source)(nil)

// New checks the options and returns a source. It does not connect.
func New(section config.Section) (source.Source, error) {
	var o options
	var errs config.Errors
	errs.Add(section.Decode(&o))
	s := &Source{server: o.Resolve(section, "source", &errs), zone: time.UTC, trimmed: map[string]id{}}
	if o.TimeZone.IsSet() {
		var err error
		s.zone, err = o.TimeZone.Zone()
		errs.Add(err)
	}
	for _, entry := range o.Tables {
		f := newFeed(entry, &errs)
		if slices.ContainsFunc(s.feeds, func(other *feed) bool { return other.stream == f.stream }) {
			errs.Add(entry.Value.Stream.Errorf("two tables have the stream %q; give each its own", f.stream))
		}
		s.feeds = append(s.feeds, f)
	}
	if len(s.feeds) == 0 && len(errs) == 0 {
		errs.Add(section.Errorf(`tables is empty; add one, as in app.bookings: {stream: "buffer:bookings", like: db/bookings}`))
	}
	return s, errs.Err()
}

// Borrow implements source.Buffer.
func (s *Source) Borrow(find func(config.Text) (source.Describer, error)) error {
	var errs config.Errors
	for _, f := range s.feeds {
		if sink, _, _ := strings.Cut(f.like.Value, "/"); f.like.IsSet() {
			var err error
			f.model, err = find(config.Text{Value: sink, Pos: f.like.Pos})
			errs.Add(err)
		}
	}
	return errs.Err()
}

// Redefine implements source.Buffer.
func (s *Source) Redefine() { s.redefinitions.Add(1) }

// Addr implements source.Source.
func (s *Source) Addr() string { return s.server.Addr() }

func (s *Source) wanted(filter source.Filter) []*feed {
	return slices.DeleteFunc(slices.Clone(s.feeds), func(f *feed) bool { return !filter.Wants(f.name) })
}

// Describe implements source.Source.
func (s *Source) Describe(ctx context.Context, filter source.Filter) (wanted []*row.Table, all []row.TableName, err error) {
	for _, f := range s.feeds {
		all = append(all, f.name)
	}
	for _, f := range s.wanted(filter) {
		declared, err := f.declaration(ctx)
		if err != nil {
			return nil, nil, err
		}
		wanted = append(wanted, newTable(f.name, declared, s.zone))
	}
	return wanted, all, nil
}

// Sizes implements source.Source. There are no rows to copy.
func (*Source) Sizes(context.Context, source.Filter) (map[row.TableName]int64, error) {
	return nil, nil
}

// explain names the server in an error, and marks one that waiting will not cure.
func (s *Source) explain(err error) error {
	if err == nil {
		return nil
	}
	explained := fmt.Errorf("source %w", s.server.Explain(err))
	if redisconn.IsSetupError(err) {
		return &source.SetupError{Cause: explained}
	}
	return explained
}
