package client

import (
	"context"
	"fmt"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/tailrace-cdc/tailrace/rules/shard"
)

const (
	// pollTimeout is well under the 30 s for which an automatic switch keeps the old layout, so
	// that a connection that has gone silent is replaced in time.
	pollTimeout = 10 * time.Second
	retryPause  = 500 * time.Millisecond
)

// Router follows Tailrace's routing tables. It is safe for concurrent use.
type Router struct {
	current atomic.Pointer[routes]
}

type routes struct {
	version int64
	byRule  map[string]*Route
	// err is why they may be out of date.
	err error
}

// Follow fetches the routing tables, and keeps them current until the context ends.
func (a API) Follow(ctx context.Context) (*Router, error) {
	first, err := a.routes(ctx, -1)
	if err != nil {
		return nil, err
	}
	r := &Router{}
	r.current.Store(&first)
	go func() {
		for last := first; ctx.Err() == nil; {
			after := last.version
			if last.err != nil {
				after = -1 // answers at once
				_ = sleep(ctx, retryPause)
			}
			if next, err := a.routes(ctx, after); err != nil {
				last.err = err
			} else {
				last = next
			}
			r.current.Store(new(last))
		}
	}()
	return r, nil
}

func (a API) routes(ctx context.Context, after int64) (routes, error) {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	var answer struct {
		Version int64
		Rules   []struct {
			Rule, Sink, By, Into string
			shard.Layout
		}
	}
	if err := a.get(ctx, "/v1/routes", url.Values{"after": {strconv.FormatInt(after, 10)}}, &answer); err != nil {
		return routes{}, err
	}
	if answer.Rules == nil {
		return routes{}, errStranger
	}
	next := routes{version: answer.Version, byRule: map[string]*Route{}}
	for _, rule := range answer.Rules {
		router, err := shard.NewRouter(rule.Layout)
		if err != nil {
			return routes{}, fmt.Errorf("the routing table of %s: %w", rule.Rule, err)
		}
		next.byRule[rule.Rule] = &Route{Rule: rule.Rule, Sink: rule.Sink, By: rule.By, Into: rule.Into, router: router}
	}
	return next, nil
}

// Route returns a rule's routing table as it is now. Ask again for each query.
func (r *Router) Route(rule string) (*Route, error) {
	if route := r.current.Load().byRule[rule]; route != nil {
		return route, nil
	}
	return nil, fmt.Errorf("no rule named %q has a routing table; only those with shard, or in a sink with shards, do", rule)
}

// Version returns that of the routing tables. It goes up with each change.
func (r *Router) Version() int64 { return r.current.Load().version }

// Err returns why the tables may be out of date, or nil while Tailrace answers. The last ones
// stay in use meanwhile.
func (r *Router) Err() error { return r.current.Load().err }
