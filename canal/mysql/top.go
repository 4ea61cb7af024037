package mysql

import (
	"context"
	"slices"

	"github.com/tailrace-cdc/tailrace/canal/source"
	"github.com/tailrace-cdc/tailrace/internal/mysql/conn"
	"github.com/tailrace-cdc/tailrace/internal/row"
)

// joinTop is joinSome for a join that has no From. The server does not know which rows Keep will
// turn down, or that text must match by its bytes, so a group that comes up short is asked for again, with more.
func (s *session) joinTop(ctx context.Context, t *tableReader, join *source.Join, values []row.Row, groups [][]row.Row) error {
	const growth = 8
	// short has the places of the values that are still to be answered.
	short := make([]int, len(values))
	for i := range short {
		short[i] = i
	}
	for limit := join.Limit; len(short) > 0 && join.MaxBytes >= 0; limit *= growth {
		asked, found := make([]row.Row, len(short)), make([]int, len(values))
		for i, at := range short {
			asked[i] = values[at]
		}
		selected := t.Top(join.Columns, asked, join.Order, limit)
		if selected == nil {
			break
		}
		keep := keeper(join, groups)
		selected.Only(join.Needed).Visit = func(r, extra row.Row) {
			at := short[extra[0].Int()]
			if found[at]++; t.isExact(join.Columns) || sameText(r, join.Columns, values[at]) {
				keep(at, r)
			}
		}
		err := s.Use(ctx, func(c *conn.Conn) error {
			for _, at := range short {
				groups[at], found[at] = nil, 0
			}
			return selected.Run(ctx, c, 0)
		})
		if err != nil {
			return err
		}
		short = slices.DeleteFunc(short, func(at int) bool { return found[at] < limit || len(groups[at]) == join.Limit })
	}
	return nil
}

func sameText(r row.Row, columns []int, values row.Row) bool {
	for i, c := range columns {
		if r[c].Raw() != values[i].Raw() {
			return false
		}
	}
	return true
}
