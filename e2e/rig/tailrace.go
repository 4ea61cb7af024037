package rig

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/config"
	"github.com/tailrace-cdc/tailrace/internal/server"
	"github.com/tailrace-cdc/tailrace/internal/servers"
)

// patience is long enough for a loaded machine; only failing tests use it up.
const patience = time.Minute

// Tailrace is one installation: a folder with a config and its state. Its
// methods fail the test on an error, so they belong on the test's goroutine.
type Tailrace struct {
	Dir    string
	Config string // the config file's path
	State  string // the state folder's path
	Addr   string // where the API listens
	// Env is added to the environment of every later run and command.
	Env []string

	t       testing.TB
	api     *server.Client
	runs    int
	process *servers.Process // nil unless running
}

// New writes a config, as Configure does, into a new folder. When the test ends,
// Tailrace is killed, and its log is shown if the test failed.
func New(t testing.TB, yaml string) *Tailrace {
	t.Helper()
	addr, err := servers.FreeAddr()
	dir := t.TempDir()
	tr := &Tailrace{Dir: dir, Config: filepath.Join(dir, "tailrace.yaml"), State: filepath.Join(dir, "tailrace-state"), Addr: addr, t: t}
	tr.must(err)
	tr.api = server.NewClient(config.Control{Listen: config.Text{Value: addr}})
	tr.Configure(yaml)
	t.Cleanup(func() {
		tr.Kill()
		if t.Failed() {
			const shownBytes = 6 << 10
			log := tr.Log()
			t.Logf("the end of Tailrace's log:\n%s", log[max(0, len(log)-shownBytes):])
		}
	})
	return tr
}

// Source returns a config's source section for the minimal user of the server at
// addr. More of its fields may follow, indented by two spaces.
func Source(addr string) string {
	return fmt.Sprintf("source:\n  url: mysql://%s@%s\n  password: %q\n", servers.ReaderUser, addr, servers.ReaderPassword)
}

// Configure replaces the config. It adds listen at the end, so lines keep their numbers.
func (tr *Tailrace) Configure(yaml string) {
	tr.t.Helper()
	tr.must(os.WriteFile(tr.Config, fmt.Appendf(nil, "%s\nlisten: %s\n", strings.TrimSuffix(yaml, "\n"), tr.Addr), 0o600))
}

// Token has the rig's own calls send an admin_token.
func (tr *Tailrace) Token(token config.Secret) {
	tr.api = server.NewClient(config.Control{Listen: config.Text{Value: tr.Addr}, AdminToken: token})
}

// Start starts tailrace run, and returns once its API answers. Its lanes may not
// have a position yet: call Wait before writing rows that must come by the stream.
func (tr *Tailrace) Start() {
	tr.t.Helper()
	if tr.process != nil {
		tr.t.Fatal("Tailrace is running already")
	}
	tr.runs++
	stdout, err := os.Create(tr.outputFile("stdout", tr.runs))
	tr.must(err)
	defer stdout.Close()
	stderr, err := os.Create(tr.outputFile("stderr", tr.runs))
	tr.must(err)
	defer stderr.Close()

	cmd := tr.command(context.Background(), "run")
	cmd.Stdout, cmd.Stderr = stdout, stderr
	tr.process, err = servers.StartProcess(cmd)
	tr.must(err)
	ctx, cancel := context.WithTimeout(tr.t.Context(), patience)
	defer cancel()
	tr.must(tr.process.Await(ctx, func() error {
		_, err := tr.api.Status(ctx)
		return err
	}))
}

// Stop sends SIGTERM and expects exit status 0.
func (tr *Tailrace) Stop() {
	tr.t.Helper()
	ctx, cancel := context.WithTimeout(tr.t.Context(), patience)
	defer cancel()
	err := tr.process.Stop(ctx)
	tr.process = nil
	if err != nil {
		tr.t.Fatalf("after SIGTERM: %v", err)
	}
}

// Kill sends SIGKILL, if Tailrace is running.
func (tr *Tailrace) Kill() {
	if tr.process != nil {
		tr.process.Kill()
		tr.process = nil
	}
}

// Process returns the run that Start began, or nil after Stop or Kill.
func (tr *Tailrace) Process() *servers.Process { return tr.process }

func (tr *Tailrace) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, Program(tr.t), args...)
	cmd.Dir, cmd.Env = tr.Dir, append(os.Environ(), tr.Env...)
	return cmd
}

func (tr *Tailrace) must(err error) {
	tr.t.Helper()
	if err != nil {
		tr.t.Fatal(err)
	}
}
