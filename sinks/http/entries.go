package http

import (
	"context"
	"net/http"
	"strconv"
	"sync"

	"github.com/tailrace-cdc/tailrace/sinks"
)

// sideBySide is the most PUTs or DELETEs under way at once.
const sideBySide = 16

// mirror carries out Puts or Removes. No key is in a batch twice, so they need no order.
func (d *delivery) mirror(ctx context.Context, places []int) {
	var mu sync.Mutex
	var workers sync.WaitGroup
	for range min(len(places), sideBySide) {
		workers.Go(func() {
			mu.Lock()
			defer mu.Unlock()
			for len(places) > 0 && d.setback == nil {
				place := places[0]
				places = places[1:]
				mu.Unlock()
				a := d.write(ctx, &d.batch.Ops[place])
				mu.Lock()
				d.record(a, place)
			}
		})
	}
	workers.Wait()
}

func (d *delivery) write(ctx context.Context, op *sinks.Op) answer {
	// However they are encoded, these name the collection or its parent, which a DELETE could empty.
	if op.Key == "" || op.Key == "." || op.Key == ".." {
		if op.Action == sinks.Remove {
			return answer{verdict: accepted}
		}
		return answer{verdict: refused, reason: "a key that is empty, . or .. cannot be part of a URL; start the rule's key with some text"}
	}
	q := request{method: http.MethodDelete, key: op.Key, sequence: strconv.FormatUint(d.batch.Seq, 10)}
	if op.Action == sinks.Put {
		if q.method, q.contentType, q.body = http.MethodPut, "application/json", []byte(op.Body); op.Target.Verbatim {
			q.contentType = "text/plain; charset=utf-8"
		}
	}
	return d.send(ctx, q)
}
