package mongodb

import (
	"context"
	"errors"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/tailrace-cdc/tailrace/sinks"
)

// oneMessageBytes is well short of where the driver would cut a command in two.
const oneMessageBytes = 8 << 20

// inTime is an expression that is true until the deadline. After that it fails, for there is no such root.
func (d *delivery) inTime() bson.M {
	return bson.M{"$gte": bson.A{bson.M{"$sqrt": bson.M{"$subtract": bson.A{d.deadline, "$$NOW"}}}, 0}}
}

// write carries out a command, unless it comes after the deadline.
func (d *delivery) write(ctx context.Context, action sinks.Action, c command) error {
	models, size := make([]mongo.WriteModel, len(c.places)), 0
	for n, i := range c.places {
		models[n], size = model(action, &d.ops[i]), size+len(d.ops[i].Body)+len(d.ops[i].Key)
	}
	into, done := d.db.Collection(c.collection), 0
	if action == sinks.Put && size <= oneMessageBytes && !d.routed {
		var err error
		if done, err = d.putInOrder(ctx, into, &d.ops[c.places[0]], models); done == len(models) || err != nil {
			return err
		}
	}
	// The server works out a variable anew for each write.
	_, err := into.BulkWrite(ctx, models[done:], options.BulkWrite().SetOrdered(false).SetLet(bson.M{"in_time": d.inTime()}))
	failed, err := writeErrors(err)
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, e := range failed {
		failure, ok := refusal(c.places[done+e.Index], e.WriteError)
		if !ok || action == sinks.Remove {
			return e.WriteError
		}
		d.failures = append(d.failures, failure)
	}
	return err
}

// putInOrder stops at the first write that fails, and returns how many came before. So only the
// very first need mind the deadline, which would cost the server a fifth more for each.
func (d *delivery) putInOrder(ctx context.Context, into *mongo.Collection, first *sinks.Op, models []mongo.WriteModel) (int, error) {
	guarded := replaceWith(first, bson.M{"$cond": bson.A{d.inTime(), literal(first), nil}})
	_, err := into.BulkWrite(ctx, append([]mongo.WriteModel{guarded}, models[1:]...))
	failed, err := writeErrors(err)
	if len(failed) > 0 {
		return failed[0].Index, nil
	}
	return len(models), err
}

// writeErrors tells the failures of single writes from that of a whole command.
func writeErrors(err error) ([]mongo.BulkWriteError, error) {
	if partly, ok := errors.AsType[mongo.BulkWriteException](err); ok && partly.WriteConcernError == nil && len(partly.WriteErrors) > 0 {
		return partly.WriteErrors, nil
	}
	return nil, err
}

func model(action sinks.Action, op *sinks.Op) mongo.WriteModel {
	if action == sinks.Remove {
		return &mongo.DeleteOneModel{Filter: filterFor(op.Address)}
	}
	fields := op.Record.Layout.Fields
	for i := range fields {
		if strings.HasPrefix(fields[i].Name, "$") { // a plain replacement cannot have such a field
			return replaceWith(op, literal(op))
		}
	}
	return &mongo.ReplaceOneModel{Filter: filterFor(op.Address), Replacement: bson.Raw(bytesOf(op.Body)), Upsert: new(true)}
}

func literal(op *sinks.Op) bson.M { return bson.M{"$literal": bson.Raw(bytesOf(op.Body))} }

func replaceWith(op *sinks.Op, expression bson.M) mongo.WriteModel {
	return &mongo.UpdateOneModel{Filter: filterFor(op.Address), Update: []bson.M{{"$replaceWith": expression}}, Upsert: new(true)}
}
