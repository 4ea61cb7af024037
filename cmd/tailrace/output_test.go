package main

import (
	"bufio"
	"encoding/json"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/canal/verify"
	"github.com/tailrace-cdc/tailrace/sinks"
)

func TestARowCannotDriveTheTerminal(t *testing.T) {
	if got, want := printable("é\x1b[2J\n\t\u009b"), `é\x1b[2J\n\t\u009b`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestStreamedDifferencesMakeOneJSONDocument(t *testing.T) {
	for count := range 3 {
		var text strings.Builder
		printer, sum := differencePrinter{Writer: bufio.NewWriter(&text), json: true}, tally{}
		for range count {
			printer.difference(&sum, verify.Difference{Kind: verify.Extra, Address: sinks.Address{Key: "\"\n\xff"}})
		}
		if err := printer.finish([]tally{sum}, false); err != nil {
			t.Fatal(err)
		}
		var report struct {
			Differences []any
			Rules       []tally
		}
		if err := json.Unmarshal([]byte(text.String()), &report); err != nil || len(report.Differences) != count || report.Rules[0].Extra != count {
			t.Errorf("%v in %s", err, &text)
		}
	}
}
