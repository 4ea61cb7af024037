package client

import (
	"context"
	"errors"
	"sync"
	"time"
)

// flightID names a flight by its lease, never by its key. Whoever has seen that lease in the key
// knows that no invalidation has come since the flight began, and may take its result.
type flightID struct {
	lease string
	// loads is false for a flight that only watches for the lease to go.
	loads bool
}

// flight is work that one caller does for all in its process.
type flight struct {
	id    flightID
	began time.Time
	// done is closed once the rest is final. With neither an entry nor an error, the others look again.
	done   chan struct{}
	loaded bool
	entry  string
	err    error
}

// load runs a loader. If that fails only because its caller has left, the others do not.
func (f *flight) load(ctx context.Context, load Loader) error {
	switch value, err := load(ctx); {
	case err == nil:
		f.loaded, f.entry = true, encode(value)
	case errors.Is(err, ErrAbsent):
		f.loaded, f.entry = true, absent
	case ctx.Err() != nil:
		return err
	default:
		f.err = err
	}
	return f.err
}

// flights has those that are under way.
type flights struct {
	byID sync.Map
}

func (fs *flights) find(id flightID) *flight {
	found, _ := fs.byID.Load(id)
	f, _ := found.(*flight)
	return f
}

// join returns the flight with an id. The first to ask for it must do the work, and land it.
func (fs *flights) join(id flightID) (_ *flight, first bool) {
	f, found := fs.byID.LoadOrStore(id, &flight{id: id, began: time.Now(), done: make(chan struct{})})
	return f.(*flight), !found
}

func (fs *flights) land(f *flight) {
	fs.byID.Delete(f.id)
	close(f.done)
}
