package elasticsearch

import (
	"context"
	"encoding/json"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"github.com/tailrace-cdc/tailrace/sinks"
)

// View implements sinks.Viewer.
func (s *sink) View(ctx context.Context, op *sinks.Op) (string, error) {
	name, routing, id := op.Document()
	in, err := s.cluster.find(ctx, name)
	if in == nil || err != nil {
		return "", s.explain(err)
	}
	var reply struct {
		Docs [1]struct {
			Source json.RawMessage `json:"_source"`
		}
	}
	probes := []probe{{Index: in.index, ID: id, Routing: routing, Source: true}}
	err = s.cluster.call(ctx, esapi.MgetRequest{Body: jsonBody(object{"docs": probes})}, &reply)
	return string(reply.Docs[0].Source), s.explain(err)
}

// Count implements sinks.Viewer.
func (s *sink) Count(ctx context.Context) (int64, error) {
	var reply struct{ Count int64 }
	err := s.cluster.call(ctx, esapi.CountRequest{}, &reply)
	return reply.Count, s.explain(err)
}
