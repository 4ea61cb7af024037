package verify

import (
	"context"

	"github.com/tailrace-cdc/tailrace/canal/refresh"
	"github.com/tailrace-cdc/tailrace/internal/row"
	"github.com/tailrace-cdc/tailrace/rules"
	"github.com/tailrace-cdc/tailrace/sinks"
)

// roll adds to a census the entries that the log writes, and keeps track of what it misses.
type roll struct {
	census *refresh.Census
	// unread has the keys of rows whose entries the log did not spell out.
	unread map[row.TableName][]row.Row
	// flawed is set if any other row may have an entry that was not counted.
	flawed bool
}

func newRoll(census *refresh.Census) *roll {
	return &roll{census: census, unread: map[row.TableName][]row.Row{}}
}

func (r *roll) note(out *rules.Output) error {
	for _, doubt := range out.Doubts {
		name := doubt.Binding.Table.Name
		if r.flawed = r.flawed || len(r.unread[name]) > maxDoubted; doubt.Row != nil && doubt.Embed == nil && !r.flawed {
			r.unread[name] = append(r.unread[name], doubt.Row)
		}
	}
	return r.census.Count(out.Ops...)
}

// renewRoll starts a roll, and returns the one before.
func (f *follower) renewRoll(census *refresh.Census) (last *roll) {
	f.change(func() { last, f.roll = f.roll, newRoll(census) })
	return last
}

// compareWithCensus is for a rule whose keys do not lead back to their rows. An entry is
// extra if neither a lap of the tables nor the log has made its key.
func (r *run) compareWithCensus(ctx context.Context) error {
	r.census = refresh.NewCensus()
	defer r.census.Close()
	r.log.renewRoll(r.census)
	defer r.log.change(func() { r.log.roll = nil })
	if err := r.compareTables(ctx, func(op *sinks.Op, _ sinks.Match) error { return r.census.Count(*op) }); err != nil {
		return err
	}
	return r.scan(ctx, anyAddress)
}

// completeCensus counts what the log has left unsaid, if any of the suspects hangs on that.
func (r *run) completeCensus(ctx context.Context, suspects []Difference) error {
	if r.census == nil || !hasExtra(suspects) {
		return nil
	}
	if err := r.log.catchUp(ctx); err != nil {
		return err
	}
	count := func(result *refresh.Result) error { return r.census.Count(result.Ops...) }
	missed := r.log.renewRoll(r.census)
	if missed.flawed {
		return r.readTables(ctx, count)
	}
	return r.log.retry(ctx, func(v view) error { return reread(ctx, v, missed.unread, count) })
}
