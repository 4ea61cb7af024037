package stdout_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/tailrace-cdc/tailrace/sinks"
	"github.com/tailrace-cdc/tailrace/sinks/sinktest"
	"github.com/tailrace-cdc/tailrace/sinks/stdout"
)

func TestSuite(t *testing.T) {
	var out bytes.Buffer
	sinktest.Run(t, sinktest.Subject{
		Driver: stdout.To(&out), Options: "{}",
		Reset: func(*testing.T) { out.Reset() },
		Texts: func(t *testing.T, _ sinks.Shape) map[string]string {
			texts, ids := map[string]string{}, map[string]string{}
			for line := range bytes.Lines(out.Bytes()) {
				var event struct {
					ID    string
					After struct{ Text string }
				}
				if err := json.Unmarshal(line, &event); err != nil {
					t.Fatalf("%s: %v", line, err)
				}
				if other, seen := ids[event.ID]; seen && other != event.After.Text {
					t.Errorf("two different events have the id %s", event.ID)
				}
				texts[fmt.Sprint(len(texts))], ids[event.ID] = event.After.Text, event.After.Text
			}
			return texts
		},
	})
}
