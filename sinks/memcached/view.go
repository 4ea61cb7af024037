package memcached

import (
	"context"
	"strings"

	"github.com/tailrace-cdc/tailrace/sinks"
)

// View implements sinks.Viewer.
func (s *sink) View(ctx context.Context, op *sinks.Op) (text string, err error) {
	if keyObjection(op.Key) != "" {
		return "", nil
	}
	err = s.borrow(ctx, func(c *conn) error {
		return c.exchange(ctx, func() { c.send("mg ", op.Key, " v f u") }, func() error {
			held, _, _, err := c.receiveEntry()
			text = strings.Clone(held)
			return err
		})
	})
	return text, err
}

// Count implements sinks.Viewer.
func (s *sink) Count(ctx context.Context) (items int64, err error) {
	err = s.borrow(ctx, func(c *conn) error {
		now, err := c.stats(ctx, "stats")
		items = now.number("curr_items")
		return err
	})
	return items, err
}
