package memcached

import (
	"context"
	"crypto/rand"
	"errors"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/tailrace-cdc/tailrace/config"
	"github.com/tailrace-cdc/tailrace/sinks"
)

const (
	// traceEvery is about how many bytes of a batch can land without a trace after them.
	traceEvery = 16 << 10
	// stored is the answer to an ms that is not quiet.
	stored = "HD"
)

var errMarkerStuck = errors.New("the server does not store the marker; if it is full, give it more memory with -m, or let it evict by leaving out -M")

// writer sends batches down one connection, each as a single round trip:
//
//	the marker without its old traces, a trace, the operations, the new marker, a read of it
//
// It asks first only if the marker may have been taken by somebody else.
type writer struct {
	*conn
	server  server
	session string
	deposed *atomic.Pointer[string]
	markers map[string]lease
	// began is when the batch in hand did.
	began time.Time
}

// lease is a marker as the writer left it, with a swap that began at some time.
type lease struct {
	marker
	since time.Time
}

func newWriter(ctx context.Context, endpoint config.Endpoint, deposed *atomic.Pointer[string]) (*writer, error) {
	c, err := dial(ctx, endpoint)
	if err != nil {
		return nil, err
	}
	w := &writer{conn: c, session: rand.Text()[:8], deposed: deposed, markers: map[string]lease{}}
	if w.server, err = c.inspect(ctx); err != nil {
		c.close()
		return nil, err
	}
	return w, nil
}

func (w *writer) apply(ctx context.Context, batch sinks.Batch) ([]sinks.Failure, error) {
	swap := batch.Swap
	if w.began = time.Now(); len(batch.Ops) == 0 {
		return nil, w.take(ctx, swap, swap.To)
	}
	held := w.markers[swap.Name]
	sure := held.cas != 0 && held.text == swap.From && time.Since(held.since) < sinks.Lease/2
	// An error does not say which command it answers. So after any trouble the batch goes
	// again, with an answer to each.
	for _, quiet := range []bool{true, false} {
		if !sure {
			if err := w.take(ctx, swap, swap.From); err != nil {
				return nil, err
			}
		}
		out := shipment{writer: w, quiet: quiet}
		left, answers, err := out.deliver(ctx, batch)
		switch {
		case err != nil:
			return nil, err
		case left.cas == 0:
			err = w.take(ctx, swap, swap.To) // which tells an eviction from a flush
		case left.session != w.session:
			w.deposed.Store(&w.session)
			return nil, sinks.ErrFenced
		case left.text == swap.To:
			w.markers[swap.Name] = lease{left, w.began}
		default:
			sure = false
			continue
		}
		if err != nil {
			return nil, err
		}
		if sure = false; !quiet || len(answers) == 0 {
			return out.judge(batch.Ops, answers)
		}
	}
	if _, err := w.expect(ctx, swap); err != nil {
		return nil, err
	}
	return nil, errMarkerStuck
}

// shipment is one sending of a batch.
type shipment struct {
	*writer
	quiet bool
	// failures are the operations that were left out, and answered those that get an answer.
	failures []sinks.Failure
	answered []int
}

// deliver returns the marker as the batch left it.
func (s *shipment) deliver(ctx context.Context, batch sinks.Batch) (left marker, answers []refusal, err error) {
	name := batch.Swap.Name
	err = s.exchange(ctx, func() {
		if held := s.markers[name]; held.cas != 0 {
			s.send(held.replacement(name, s.session+" "+held.text, " noreply"))
		}
		s.sendAll(batch.Ops, appendLine(name, s.session))
		s.send(appendLine(name, s.session+" "+batch.Swap.To))
		if batch.Checkpointed {
			s.keepClaims()
		}
		s.askForMarker(name)
	}, func() (err error) {
		left, answers, err = s.receiveMarker("")
		return err
	})
	return left, answers, err
}

func (s *shipment) sendAll(ops []sinks.Op, trace string) {
	untraced := traceEvery
	for _, action := range []sinks.Action{sinks.Remove, sinks.Put} {
		for i := range ops {
			op := &ops[i]
			if op.Action != action {
				continue
			}
			if reason := s.objection(op); reason != "" {
				// A key that cannot be sent has no entry to remove.
				if action == sinks.Put {
					s.failures = append(s.failures, sinks.Failure{Index: i, Reason: reason})
				}
				continue
			}
			if untraced >= traceEvery {
				s.send(trace)
				untraced = 0
			}
			untraced += len(op.Key) + len(op.Body)
			switch {
			case action == sinks.Put:
				s.set(i, op.Key, op.Body, op.Target.Lifetime())
			case op.LeavesTombstone():
				s.set(i, op.Key, sinks.TombstoneValue, op.Target.Tombstone)
			default:
				s.send("delete ", op.Key, " noreply")
			}
		}
	}
}

func (s *shipment) objection(op *sinks.Op) string {
	if op.Action == sinks.Put && len(op.Body) > s.server.itemLimit {
		return s.server.tooLarge(len(op.Body))
	}
	return keyObjection(op.Key)
}

// set leaves the item's flags at 0, which every client takes for a plain string.
func (s *shipment) set(index int, key, value string, lifetime time.Duration) {
	line := append(append(s.out.AvailableBuffer(), "ms "...), key...)
	line = strconv.AppendInt(append(line, ' '), int64(len(value)), 10)
	if lifetime > 0 {
		line = strconv.AppendInt(append(line, " T"...), s.server.expiry(lifetime), 10)
	}
	if s.quiet {
		line = append(line, " q"...)
	} else {
		s.answered = append(s.answered, index)
	}
	_, _ = s.out.Write(append(line, "\r\n"...))
	s.send(value)
}

// judge adds the operations that the server did not store to those that were left out.
func (s *shipment) judge(ops []sinks.Op, answers []refusal) ([]sinks.Failure, error) {
	if len(answers) != len(s.answered) {
		return nil, errors.New("the server's answers do not match the commands")
	}
	for i, answer := range answers {
		switch index := s.answered[i]; {
		case answer == stored:
		case answer.says("too large"):
			s.failures = append(s.failures, sinks.Failure{Index: index, Reason: s.server.tooLarge(len(ops[index].Body))})
		default:
			s.failures = append(s.failures, sinks.Failure{Index: index, Reason: answer.Error() + answer.cure(), Temporary: true})
		}
	}
	return s.failures, nil
}
