package main

import (
	"errors"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/servers"
	"github.com/tailrace-cdc/tailrace/internal/servers/servertest"
)

func TestCheckPassesOnlyAnExactCopy(t *testing.T) {
	const big = `{"a":18446744073709551615,"b":"x"}`
	expected := func(each func(key, value string) error) error {
		return errors.Join(each("t:1", big), each("t:2", "{}"))
	}
	server := servertest.Redis(t, servers.RedisOptions{})
	store := redisStore{server, server.Client()}

	for _, c := range []struct {
		name  string
		held  []string
		right bool
	}{
		{"equal", []string{"t:1", big, "t:2", "{}"}, true},
		{"reordered", []string{"t:1", `{"b": "x", "a": 18446744073709551615}`, "t:2", "{}"}, true},
		{"bookkeeping", []string{"t:1", big, "t:2", "{}", "tailrace:marker", "1"}, true},
		{"last digit", []string{"t:1", `{"a":18446744073709551614,"b":"x"}`, "t:2", "{}"}, false},
		{"missing", []string{"t:1", big, "t:3", "{}"}, false},
		{"extra", []string{"t:1", big, "t:2", "{}", "t:3", "{}"}, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			if err := errors.Join(store.empty(t.Context()), store.client.MSet(t.Context(), c.held).Err()); err != nil {
				t.Fatal(err)
			}
			if err := check(t.Context(), store, expected); (err == nil) != c.right {
				t.Errorf("check gave %v", err)
			}
		})
	}
}
