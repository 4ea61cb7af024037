package http

import (
	"context"
	"fmt"
	"net/http"
)

const (
	// largestRequest is what nginx takes by default.
	largestRequest = 1 << 20
	mostEvents     = 1 << 16
)

// requestSize limits a POST. It outlasts a delivery, or a receiver that throttles could
// cut short every search for an event that it refuses.
type requestSize struct {
	bytes, events int
	// streak counts the requests that were accepted since bytes last changed.
	streak int
}

// learn halves what was turned down, and grows back once the trouble may have passed.
func (s *requestSize) learn(a answer, events, bytes int) {
	const longEnough = 64
	switch {
	case a.verdict == accepted:
		s.events = min(2*s.events, mostEvents)
		if s.streak++; s.streak == longEnough {
			s.bytes, s.streak = min(2*s.bytes, largestRequest), 0
		}
	case events == 1:
	case a.tooLarge:
		s.bytes, s.streak = bytes/2, 0
	case a.verdict == refused:
		s.events = events / 2
	}
}

// postEvents sends events in order, one request at a time. Those of a request that is
// refused go again in smaller ones, until the event to blame stands alone.
func (d *delivery) postEvents(ctx context.Context, places []int) {
	for len(places) > 0 && d.setback == nil {
		some, body := d.pack(places[:min(len(places), d.size.events)])
		a := d.send(ctx, request{method: http.MethodPost, contentType: "application/json", body: body})
		if d.size.learn(a, len(some), len(body)); a.verdict == refused && len(some) > 1 {
			continue
		}
		// An event about a whole table has no row to park, and those after it make no sense without it.
		if op := &d.batch.Ops[some[0]]; a.verdict == refused && op.Record.Values == nil && op.Event.Before.Values == nil {
			a.verdict, a.cure = stop, fmt.Sprintf("have it accept events whose op is %s", op.Event.Kind)
		}
		d.record(a, some...)
		places = places[len(some):]
	}
}

// pack returns the first events that fit a request, at least one, and their JSON array.
func (d *delivery) pack(places []int) (some []int, body []byte) {
	size := len("[")
	for i, place := range places {
		more := len(d.batch.Ops[place].Body) + len(",")
		if i > 0 && size+more > d.size.bytes {
			places = places[:i]
			break
		}
		size += more
	}
	body = append(make([]byte, 0, size), '[')
	for _, place := range places {
		body = append(append(body, d.batch.Ops[place].Body...), ',')
	}
	body[size-1] = ']'
	return places, body
}
