// Package stdout is the sink that prints change events as JSON lines.
package stdout

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/tailrace-cdc/tailrace/config"
	"github.com/tailrace-cdc/tailrace/sinks"
)

// Driver makes sinks that write to standard output.
var Driver = To(os.Stdout)

// To returns a driver whose sinks write to w.
func To(w io.Writer) sinks.Driver {
	out := &output{w: w}
	return sinks.Driver{
		Type:    "stdout",
		Shapes:  []sinks.Shape{sinks.Events},
		Prints:  true,
		Options: struct{}{},
		New: func(options config.Section) (sinks.Sink, error) {
			return out, options.Decode(&struct{}{})
		},
	}
}

// output is shared by all lanes, so that their lines do not mix.
type output struct {
	mu    sync.Mutex
	w     io.Writer
	lines []byte
	// torn is set when a write ended inside a line.
	torn bool
}

func (*output) Encode(dst []byte, op *sinks.Op) []byte { return append(op.AppendEvent(dst), '\n') }

func (o *output) Apply(_ context.Context, batch sinks.Batch) ([]sinks.Failure, error) {
	if len(batch.Ops) == 0 {
		return nil, nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.lines = o.lines[:0]
	if o.torn {
		o.lines = append(o.lines, '\n')
	}
	for i := range batch.Ops {
		o.lines = append(o.lines, batch.Ops[i].Body...)
	}
	n, err := o.w.Write(o.lines)
	if n > 0 {
		o.torn = o.lines[n-1] != '\n'
	}
	if err != nil {
		return nil, fmt.Errorf("writing to standard output: %w", err)
	}
	return nil, nil
}

func (*output) Check(context.Context, []sinks.Use) []config.Finding {
	return []config.Finding{{Level: config.Fine, Text: "change events go to standard output"}}
}

func (*output) Close() error { return nil }
