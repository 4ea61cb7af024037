package refresh

import (
	"maps"

	"github.com/tailrace-cdc/tailrace/internal/row"
	"github.com/tailrace-cdc/tailrace/sinks"
)

// maxTouched bounds a window's memory. Reads that outlast so many changes are done again.
const maxTouched = 100_000

// Window records what the log writes while reads are under way. Those entries are left
// to the log, whose values are never older. The zero Window is empty.
type Window struct {
	clock   Instant
	touched map[subject]Instant
}

// Instant is a moment in a Window.
type Instant uint64

// subject is an entry's address or, for change events, a row's id in place of the key.
type subject struct {
	target *sinks.Target
	sinks.Address
	// routed is set if it is a document's address less its routing.
	routed bool
}

// Open returns the moment from which a new read must yield to the log.
func (w *Window) Open() Instant {
	w.clock++
	return w.clock
}

// Now returns the moment of whatever happens before the next Open.
func (w *Window) Now() Instant { return w.clock }

// Touch records an operation from the log.
func (w *Window) Touch(op *sinks.Op) {
	if w.touched == nil {
		w.touched = map[subject]Instant{}
	}
	if op.Event == nil {
		w.touched[subject{op.Target, op.Clone(), false}] = w.clock
		if op.Target.Shape == sinks.Document && op.Unrouted() != op.Address {
			w.touched[subject{op.Target, op.Unrouted(), true}] = w.clock
		}
		return
	}
	before, after := rowID(op.Event.Before), rowID(op.Record)
	if before != after {
		w.touched[subject{op.Target, sinks.Address{Key: before}, false}] = w.clock
	}
	// An event that lacks columns leaves the row to the read that it asks for.
	if !op.Event.Partial {
		w.touched[subject{op.Target, sinks.Address{Key: after}, false}] = w.clock
	}
}

func rowID(record row.Record) string {
	if record.Values == nil {
		return ""
	}
	table := record.Layout.Table
	return table.RowID(record.Values.Pick(table.Key))
}

// Touched reports whether the log has written an operation's entry since a moment.
func (w *Window) Touched(op *sinks.Op, since Instant) bool {
	if len(w.touched) == 0 {
		return false
	}
	id := op.Address
	if op.Event != nil {
		id = sinks.Address{Key: rowID(op.Record) + rowID(op.Event.Before)} // a read's event has only one of the two
	}
	return w.touched[subject{op.Target, id, false}] >= since
}

// Contested reports whether an operation removes a document that the log has written, since
// a moment, under another routing. If the store takes the two for one, it must not be done.
func (w *Window) Contested(op *sinks.Op, since Instant) bool {
	if op.Action != sinks.Remove || op.Target.Shape != sinks.Document {
		return false
	}
	id := op.Unrouted()
	return max(w.touched[subject{op.Target, id, false}], w.touched[subject{op.Target, id, true}]) >= since
}

// Full reports whether the window has reached its limit.
func (w *Window) Full() bool { return len(w.touched) >= maxTouched }

// Forget drops what only reads from before a moment would need.
func (w *Window) Forget(before Instant) {
	if before > w.clock {
		w.touched = nil
	}
	maps.DeleteFunc(w.touched, func(_ subject, at Instant) bool { return at < before })
}
