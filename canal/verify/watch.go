package verify

import (
	"slices"

	"github.com/tailrace-cdc/tailrace/canal/refresh"
	"github.com/tailrace-cdc/tailrace/internal/row"
	"github.com/tailrace-cdc/tailrace/rules"
	"github.com/tailrace-cdc/tailrace/sinks"
)

// maxDoubted bounds the memory for rows that the log has changed without saying how.
const maxDoubted = 100_000

// watch is what the log does during a second look.
type watch struct {
	target *sinks.Target
	window refresh.Window
	since  refresh.Instant
	// doubted has the rows that the lane will read again. unsure says that the log has
	// left more than that unsaid.
	doubted map[string]bool
	unsure  bool
	// relinked has the links of embedded rows that the log has changed, and joined those
	// that the second look has followed.
	relinked, joined map[link]bool
}

// link is the values that tie embedded rows to their owners. With none, it stands for any.
type link struct{ embed, values string }

func linkOf(e *rules.Embed, values row.Row) link {
	if values == nil || !e.LinksExactly() {
		return link{embed: e.Path}
	}
	return link{e.Path, string(values.AppendID(nil, nil))}
}

// noteJoin is for refresh.Reader's Joined.
func (f *follower) noteJoin(e *rules.Embed, links []row.Row) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, values := range append(slices.Clip(links), nil) {
		f.watch.joined[linkOf(e, values)] = true
	}
}

func newWatch(target *sinks.Target) *watch {
	w := &watch{target: target, doubted: map[string]bool{}, relinked: map[link]bool{}, joined: map[link]bool{}}
	w.since = w.window.Open()
	return w
}

func (w *watch) note(out *rules.Output) {
	if w.unsure = w.unsure || w.window.Full() || len(w.doubted)+len(w.relinked) > maxDoubted; w.unsure {
		return
	}
	for i := range out.Ops {
		w.window.Touch(&out.Ops[i])
	}
	for _, doubt := range out.Doubts {
		switch {
		case doubt.Embed != nil:
			w.relinked[linkOf(doubt.Embed, doubt.Link)] = true
		case doubt.Row != nil:
			if w.doubted[doubt.Binding.Table.RowID(doubt.Row)] = true; doubt.Binding.Items() == nil {
				continue
			}
			// The list may have been emptied, and then no row leads to it.
			for _, address := range doubt.Binding.ListAddresses(doubt.Row, out) {
				w.window.Touch(&sinks.Op{Target: w.target, Address: address})
			}
		case doubt.Address != nil:
			w.window.Touch(&sinks.Op{Target: w.target, Address: *doubt.Address})
		default:
			w.unsure = true
		}
	}
}

func (f *follower) startWatch() { f.change(func() { f.watch = newWatch(f.job.Rule.Target) }) }

// endWatch returns the differences that the log has left alone since startWatch. Unless
// certain is set, they prove nothing.
func (f *follower) endWatch(differences []Difference) (left []Difference, certain bool) {
	f.change(func() {
		w := f.watch
		for changed := range w.relinked {
			w.unsure = w.unsure || w.joined[changed]
		}
		left = slices.DeleteFunc(differences, func(d Difference) bool {
			b := f.bindings[d.Table]
			return w.window.Touched(&sinks.Op{Target: w.target, Address: d.Address}, w.since) || b != nil && w.doubted[b.Table.RowID(d.Key)]
		})
		f.watch, certain = nil, len(left) == 0 || !w.unsure && (f.roll == nil || !f.roll.flawed || !hasExtra(left))
	})
	return left, certain
}

func hasExtra(differences []Difference) bool {
	return slices.ContainsFunc(differences, func(d Difference) bool { return d.Kind == Extra })
}
