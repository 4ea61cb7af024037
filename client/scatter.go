package client

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
)

// maxQueries is how many of a scatter's queries run at once. A rule may have 1,024 tables.
const maxQueries = 32

// Scatter runs a query in each place at once, and returns the results in the places' order. If
// one fails, all do.
//
// From the start of a reshard until its prune, a row that moves is in two places. Gather allows for that.
func Scatter[T any](ctx context.Context, places []Place, query func(context.Context, Place) (T, error)) ([]T, error) {
	results := make([]T, len(places))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxQueries)
	for i, place := range places {
		group.Go(func() (err error) {
			if err = ctx.Err(); err == nil {
				results[i], err = query(ctx, place)
			}
			if err != nil {
				return fmt.Errorf("shard %s, part %d: %w", place.Shard.Name, place.Part, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return results, nil
}

// Gather runs a query in all of a rule's places, and returns each row once, even during a reshard:
// it drops a row that the routing table puts elsewhere. by gives a row's shard value. The values
// are for Into, as in Locate.
func Gather[T any](ctx context.Context, route *Route, query func(context.Context, Place) ([]T, error), by func(T) []Value, values ...Value) ([]T, error) {
	places, err := route.Places(values...)
	if err != nil {
		return nil, err
	}
	results, err := Scatter(ctx, places, func(ctx context.Context, place Place) (own []T, err error) {
		rows, err := query(ctx, place)
		if err != nil {
			return nil, err
		}
		for _, r := range rows {
			if part, err := route.Part(by(r)...); err != nil {
				return nil, err
			} else if part == place.Part {
				own = append(own, r)
			}
		}
		return own, nil
	})
	return slices.Concat(results...), err
}
