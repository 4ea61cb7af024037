package servers

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"
)

const (
	// patience bounds every wait on a server. It is long, for loaded machines.
	patience = 2 * time.Minute

	logTailBytes = 4 << 10
)

// daemon is the life cycle that all servers share.
type daemon struct {
	dir     string
	program string
	args    []string
	ready   func(context.Context) error
	user    *syscall.Credential // nil for our own

	mu      sync.Mutex
	process *Process // nil before the first start
}

// Restart starts the server again, on the same port and with the same files.
// A server that is still running is shut down cleanly first.
func (d *daemon) Restart(ctx context.Context) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()

	if d.process != nil {
		_ = d.process.Stop(ctx) // however it ended, it has
	}
	log, err := os.OpenFile(d.logFile(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()

	// The context bounds the start, not the life of the server.
	cmd := exec.CommandContext(context.WithoutCancel(ctx), d.program, d.args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = d.dir, log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: d.user}
	if d.process, err = StartProcess(cmd); err != nil {
		return err
	}
	if err := d.process.Await(ctx, func() error { return d.ready(ctx) }); err != nil {
		d.process.Kill()
		return fmt.Errorf("start %s: %w\n%s", filepath.Base(d.program), err, d.LogTail())
	}
	return nil
}

// Kill ends the server with SIGKILL and keeps its files.
func (d *daemon) Kill() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.process != nil {
		d.process.Kill()
	}
}

// Close ends the server and deletes its files.
func (d *daemon) Close() {
	d.Kill()
	_ = os.RemoveAll(d.dir) // at worst, a temporary folder stays behind
}

// LogTail returns the end of the server's log.
func (d *daemon) LogTail() string {
	log, err := os.ReadFile(d.logFile())
	if err != nil {
		return err.Error()
	}
	return string(log[max(0, len(log)-logTailBytes):])
}

func (d *daemon) logFile() string { return filepath.Join(d.dir, "server.log") }
