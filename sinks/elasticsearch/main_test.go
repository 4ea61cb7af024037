package elasticsearch_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/row"
	"github.com/tailrace-cdc/tailrace/internal/servers"
	"github.com/tailrace-cdc/tailrace/sinks"
	"github.com/tailrace-cdc/tailrace/sinks/elasticsearch"
	"github.com/tailrace-cdc/tailrace/sinks/sinktest"
)

// server is shared: the tests take turns, and each begins by emptying it.
var server *servers.OpenSearch

func TestMain(m *testing.M) {
	var err error
	server, err = servers.StartOpenSearch(context.Background(), servers.OpenSearchOptions{Settings: []string{"http.max_content_length=1mb"}})
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()
	m.Run()
}

func TestSuite(t *testing.T) { sinktest.Run(t, subject(at(server.URL()))) }

func at(url string) string { return fmt.Sprintf("{url: %q}", url) }

func subject(options string) sinktest.Subject {
	return sinktest.Subject{
		Driver: elasticsearch.Driver, Options: options,
		Reset: func(t *testing.T) { do(t, "DELETE /*?expand_wildcards=all", "") },
		Texts: func(t *testing.T, _ sinks.Shape) map[string]string {
			texts := map[string]string{}
			for _, hit := range search(t, `{"match_all":{}}`) {
				texts[hit.ID] = hit.Source.Text
			}
			return texts
		},
	}
}

// do sends a request, such as "GET /", and returns the answer.
func do(t *testing.T, request, body string) string {
	t.Helper()
	method, path, _ := strings.Cut(request, " ")
	var answer json.RawMessage
	if err := server.Do(t.Context(), method, path, []byte(body), &answer); err != nil {
		t.Fatal(err)
	}
	return string(answer)
}

type hit struct {
	ID      string                `json:"_id"`
	Routing string                `json:"_routing"`
	Source  struct{ Text string } `json:"_source"`
}

// search looks in all indexes, as a user may.
func search(t *testing.T, query string) []hit {
	t.Helper()
	do(t, "POST /_refresh", "")
	var reply struct{ Hits struct{ Hits []hit } }
	if err := json.Unmarshal([]byte(do(t, "POST /_search", `{"size":10000,"query":`+query+`}`)), &reply); err != nil {
		t.Fatal(err)
	}
	return reply.Hits.Hits
}

type client struct{ *sinktest.Client }

func newClient(t *testing.T) client { return newClientWith(t, at(server.URL())) }

func newClientWith(t *testing.T, options string) client {
	s := subject(options)
	s.Reset(t)
	return client{sinktest.NewClient(t, s, sinks.Document)}
}

func (c client) store() sinks.Store { return c.Sink.(sinks.Store) }

type field struct {
	row.Column
	value row.Value
}

func text(name string, kind row.Kind, value string) field {
	return field{row.Column{Name: name, Kind: kind}, row.StringValue(kind, value)}
}

func record(fields ...field) (r row.Record) {
	var layout []row.Field
	for i, f := range fields {
		layout, r.Values = append(layout, row.Field{Column: f.Column, Index: i}), append(r.Values, f.value)
	}
	r.Layout = row.NewLayout(&row.Table{}, layout)
	return r
}

func (c client) document(id string, fields ...field) sinks.Op {
	op := c.Put(id, "")
	op.Record = record(fields...)
	return op
}

func moved(op sinks.Op, container, routing string) sinks.Op {
	_, _, id := op.Document()
	op.Address = sinks.DocumentAddress(container, routing, id)
	return op
}

func (c client) apply(batch sinks.Batch) []sinks.Failure {
	c.Helper()
	failures, err := c.Sink.Apply(c.Context(), batch)
	if err != nil {
		c.Fatal(err)
	}
	slices.SortFunc(failures, func(a, b sinks.Failure) int { return a.Index - b.Index })
	return failures
}

func (c client) expectFenced(batch sinks.Batch) {
	c.Helper()
	if failures, err := c.Sink.Apply(c.Context(), batch); !errors.Is(err, sinks.ErrFenced) {
		c.Fatalf("got %v and %v, want the batch fenced", failures, err)
	}
}

func (c client) expectMarker(want string) {
	c.Helper()
	if got, err := c.store().Marker(c.Context(), "m"); err != nil || got != want {
		c.Fatalf("the marker is %q (%v), want %q", got, err, want)
	}
}

func (c client) expectFound(query string, want ...string) {
	c.Helper()
	var got []string
	for _, hit := range search(c.T, query) {
		got = append(got, hit.ID)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		c.Errorf("%s finds %q, want %q", query, got, want)
	}
}

func expectContains(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%s is missing from %s", part, got)
		}
	}
}

func (c client) scanAll(prefix string, foreign bool) (all []string) {
	c.Helper()
	for cursor, more := "", true; more; more = cursor != "" {
		keys, next, err := c.store().Scan(c.Context(), sinks.Search{Keys: sinktest.Prefix(prefix), Foreign: foreign}, cursor)
		if err != nil {
			c.Fatal(err)
		}
		for _, address := range keys {
			all = append(all, address.Key)
		}
		cursor = next
	}
	return all
}
