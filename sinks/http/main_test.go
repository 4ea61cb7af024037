package http_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/tailrace-cdc/tailrace/sinks"
	httpsink "github.com/tailrace-cdc/tailrace/sinks/http"
	"github.com/tailrace-cdc/tailrace/sinks/sinktest"
)

// hush is in every secret, and must be in no message.
const hush = "hush"

type call struct {
	*http.Request
	body []byte
	// texts has that of each event.
	texts []string
}

// receiver keeps every request, and the texts of the events that it accepts.
type receiver struct {
	*httptest.Server
	mu       sync.Mutex
	calls    []call
	accepted []string
}

// receive starts a receiver that answers with the status that judge returns, and echoes the request.
func receive(t *testing.T, judge func(call, http.Header) int) *receiver {
	r := &receiver{}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		c := call{Request: request}
		c.body, _ = io.ReadAll(request.Body)
		var events []struct{ After struct{ Text string } }
		if request.Method == http.MethodPost && json.Unmarshal(c.body, &events) != nil {
			t.Errorf("not an array of events: %.200s", c.body)
		}
		for _, event := range events {
			c.texts = append(c.texts, event.After.Text)
		}
		status := judge(c, w.Header())
		r.mu.Lock()
		if r.calls = append(r.calls, c); status == http.StatusOK {
			r.accepted = append(r.accepted, c.texts...)
		}
		r.mu.Unlock()
		w.WriteHeader(status)
		fmt.Fprint(w, request.URL, request.Header)
	}))
	t.Cleanup(r.Close)
	return r
}

func always(status int) func(call, http.Header) int {
	return func(call, http.Header) int { return status }
}

func (r *receiver) seen() ([]call, []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.calls), slices.Clone(r.accepted)
}

// connect returns a client of a sink with secrets in every place that may hold one, and more options.
func connect(t *testing.T, origin string, shape sinks.Shape, more string) *sinktest.Client {
	options := fmt.Sprintf(`{url: "%s/hush/?token=hush", user: u, password: hush, headers: {X-Key: hush}, secret: hush, %s}`, origin, more)
	return sinktest.NewClient(t, sinktest.Subject{Driver: httpsink.Driver, Options: options}, shape)
}

// numbered returns a batch whose keys and texts count from 0, and those texts.
func numbered(c *sinktest.Client, count int) (sinks.Batch, []string) {
	ops, texts := make([]sinks.Op, count), make([]string, count)
	for i := range ops {
		texts[i] = fmt.Sprint(i)
		ops[i] = c.Put(texts[i], texts[i])
	}
	return c.Batch(ops...), texts
}

// deliver retries as a lane would, but at once, and returns the keys that were refused.
func deliver(c *sinktest.Client, batch sinks.Batch) (refused []string) {
	c.Helper()
	for round := 0; len(batch.Ops) > 0; round++ {
		failures, err := c.Sink.Apply(c.Context(), batch)
		if err != nil || round == 1000 {
			c.Fatalf("round %d: %v", round, err)
		}
		var again []sinks.Op
		for _, failure := range failures {
			if op := batch.Ops[failure.Index]; failure.Temporary {
				again = append(again, op)
			} else if op.Event != nil {
				refused = append(refused, op.Event.Key)
			} else {
				refused = append(refused, op.Key)
			}
		}
		batch.Ops = again
	}
	return refused
}
