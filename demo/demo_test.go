package main

import (
	"context"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/servers/servertest"
)

func TestTheTourShowsWhatItsHeadingsPromise(t *testing.T) {
	var out strings.Builder
	err := run(t.Context(), servertest.Build(t, "cmd/tailrace"), &screen{out: &out}, func(ctx context.Context, s *shop) error {
		if err := s.runTyped(ctx, "SELECT name FROM users WHERE id = 1"); err != nil {
			return err
		}
		return tourWithSearch(ctx, s)
	})
	if err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}

	rest := strings.Join(strings.Fields(out.String()), " ")
	for _, want := range []string{
		"and 10,002 more",
		"name='Ada'",
		`user:5 {"id":5,"name":"Eve","email":"eve@shop.example"}`,
		"price=39.90 sku=kettle stock=11",
		"user:2 removed",
		"product:sencha id=3", "product:tea removed",
		"ROLLBACK nothing changed",
		"and 995 more",
		`"name":"Ada","plan":"free"`,
		"kill -9", "sku=mug stock=0",
		"FLUSHALL", "and 10,002 more",
		"tailrace verify",
		"q=kettle", `"buyer":{"name":"Ada"}`,
		"q=lovelace", `"buyer":{"name":"Ada Lovelace"}`,
		"DELETE /products-tailrace-1", "q=kettle", `"sku":"kettle"`,
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("%q is missing or out of order in:\n%s", want, &out)
		}
	}
}
