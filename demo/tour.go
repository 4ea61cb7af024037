package main

import (
	"context"
	"strconv"
)

// A step is one thing that the tour shows.
type step struct {
	title string
	show  func(context.Context, *shop) error
}

var steps = []step{
	{"A new row arrives, without its password hash", change(
		"INSERT INTO users (name, email, password_hash) VALUES ('Eve', 'eve@shop.example', 'x')")},
	{"An update reaches the hash", change(
		"UPDATE products SET price = 39.90, stock = stock - 1 WHERE sku = 'kettle'")},
	{"A row that stops matching `where` is removed", change(
		"UPDATE users SET deleted_at = NOW() WHERE name = 'Bruno'")},
	{"A changed key leaves nothing behind", change(
		"UPDATE products SET sku = 'sencha' WHERE sku = 'tea'")},
	{"What is rolled back never shows", change(
		"BEGIN", "DELETE FROM orders", "ROLLBACK")},
	{"A thousand rows at once", change(
		"UPDATE orders SET status = 'shipped' WHERE id > 9000")},
	{"A new column needs no restart", change(
		"ALTER TABLE users ADD plan VARCHAR(10) NOT NULL DEFAULT 'free' AFTER name")},
	{"A crash loses nothing", crash},
	{"An emptied Redis is filled again", flush},
	{"Check that every entry equals its row", verify},
}

func tour(ctx context.Context, s *shop) error { return walk(ctx, s, steps) }

func walk(ctx context.Context, s *shop, steps []step) error {
	for _, step := range steps {
		s.linger(ctx)
		s.heading(step.title)
		if err := step.show(ctx, s); err != nil {
			return err
		}
	}
	s.heading("To try your own SQL: make play")
	return nil
}

func change(statements ...string) func(context.Context, *shop) error {
	return func(ctx context.Context, s *shop) error {
		for _, statement := range statements {
			s.typed(sqlPrompt, statement)
		}
		return s.showEffect(ctx, sqlCause, func() error {
			for _, statement := range statements {
				if _, err := s.conn.Execute(statement); err != nil {
					return err
				}
			}
			return nil
		})
	}
}

func crash(ctx context.Context, s *shop) error {
	s.typed("$", "kill -9 "+strconv.Itoa(s.tailrace.process.PID()))
	s.tailrace.process.Kill()
	const missed = "UPDATE products SET stock = 0 WHERE sku = 'mug'"
	s.typed(sqlPrompt, missed)
	if _, err := s.conn.Execute(missed); err != nil {
		return err
	}
	return s.startTailrace(ctx)
}

func flush(ctx context.Context, s *shop) error {
	s.typed("redis>", "FLUSHALL")
	return s.showEffect(ctx, "the flush", func() error { return s.redis.Client().FlushAll(ctx).Err() })
}

func verify(ctx context.Context, s *shop) error {
	s.typed("$", "tailrace verify")
	report, err := s.tailrace.command(ctx, "verify")
	s.say(green, "%s", report)
	return err
}
