package rig

import (
	"context"
	"fmt"
	"strings"

	"github.com/tailrace-cdc/tailrace/canal"
	"github.com/tailrace-cdc/tailrace/canal/lane"
)

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Code           int
}

func (r Result) String() string {
	return fmt.Sprintf("exit status %d\nstdout: %.4000s\nstderr: %.4000s", r.Code, r.Stdout, r.Stderr)
}

// Run runs a command to its end, in the folder of the config.
func (tr *Tailrace) Run(args ...string) Result {
	tr.t.Helper()
	ctx, cancel := context.WithTimeout(tr.t.Context(), 2*patience) // longer than the commands' own timeouts
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := tr.command(ctx, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil && (cmd.ProcessState == nil || !cmd.ProcessState.Exited()) {
		tr.t.Fatalf("tailrace %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
}

// Wait returns once the named sinks, or with none all, hold what was committed before the call.
func (tr *Tailrace) Wait(sinks ...string) {
	tr.t.Helper()
	ctx, cancel := context.WithTimeout(tr.t.Context(), patience)
	defer cancel()
	if err := tr.api.Wait(ctx, sinks, lane.Goal{}); err != nil {
		tr.t.Fatalf("wait: %v", err)
	}
}

// Status asks the running Tailrace how it is doing.
func (tr *Tailrace) Status() canal.Status {
	tr.t.Helper()
	ctx, cancel := context.WithTimeout(tr.t.Context(), patience)
	defer cancel()
	status, err := tr.api.Status(ctx)
	tr.must(err)
	return status
}
