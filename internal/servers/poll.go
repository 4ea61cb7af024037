package servers

import (
	"context"
	"fmt"
	"time"
)

const pollInterval = 10 * time.Millisecond

// Poll calls check until it returns nil. If ctx ends first, the error holds
// both the cause of that and what check last said.
func Poll(ctx context.Context, check func() error) error {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		err := check()
		if err == nil {
			return nil
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", context.Cause(ctx), err)
		}
	}
}

// Await polls check like Poll, and gives up early if the process ends.
func (p *Process) Await(ctx context.Context, check func() error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		select {
		case <-p.exited:
			cancel(fmt.Errorf("%s ended (%s)", p.cmd.Path, p.cmd.ProcessState))
		case <-ctx.Done():
		}
	}()
	return Poll(ctx, check)
}
