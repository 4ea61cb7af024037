package mongodb

import (
	"context"
	"errors"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/tailrace-cdc/tailrace/sinks"
)

// View implements sinks.Viewer. It gives relaxed Extended JSON.
func (s *sink) View(ctx context.Context, op *sinks.Op) (string, error) {
	var text []byte
	err := s.use(func(db database) error {
		name, _, _ := op.Document()
		held, err := db.Collection(name).FindOne(ctx, filterFor(op.Address)).Raw()
		if errors.Is(err, mongo.ErrNoDocuments) {
			return nil
		}
		if err == nil {
			text, err = bson.MarshalExtJSON(held, false, false)
		}
		return err
	})
	return string(text), err
}

// Count implements sinks.Viewer.
func (s *sink) Count(ctx context.Context) (int64, error) {
	var stats struct{ Objects int64 }
	err := s.use(func(db database) error { return db.RunCommand(ctx, bson.M{"dbStats": 1}).Decode(&stats) })
	return stats.Objects, err
}
