package e2e

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"

	"github.com/creack/pty"
	"github.com/hinshun/vt10x"

	"github.com/tailrace-cdc/tailrace/e2e/rig"
	"github.com/tailrace-cdc/tailrace/internal/servers/servertest"
)

// screen is a command on a pseudo-terminal, and what an emulator makes of its output.
type screen struct {
	s        *shop
	cmd      *exec.Cmd
	keyboard *os.File
	emulator vt10x.Terminal
	drained  chan struct{}
}

func (s *shop) onTerminal(columns, rows int, command string) *screen {
	cmd := exec.CommandContext(s.t.Context(), rig.Program(s.t), strings.Fields(command)...)
	cmd.Dir, cmd.Env = s.Dir, append(os.Environ(), "TERM=xterm")
	file, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: uint16(columns), Rows: uint16(rows)})
	s.must(err)
	s.t.Cleanup(func() { file.Close() })
	c := &screen{s, cmd, file, vt10x.New(vt10x.WithSize(columns, rows)), make(chan struct{})}
	go func() {
		defer close(c.drained)
		_, _ = bufio.NewReader(file).WriteTo(c.emulator) // it ends in an error, when the command does
	}()
	return c
}

func (c *screen) text() string {
	return strings.TrimRight(regexp.MustCompile(`(?m) +$`).ReplaceAllString(c.emulator.String(), ""), "\n")
}

func (c *screen) await(pattern string) {
	c.s.t.Helper()
	servertest.Eventually(c.s.t, pattern, func() error {
		if text := c.text(); !regexp.MustCompile("(?m)" + c.s.expand(pattern)).MatchString(text) {
			return fmt.Errorf("the screen has:\n%s", text)
		}
		return nil
	})
}

func (c *screen) interrupt() {
	_, err := c.keyboard.WriteString("\x03")
	c.s.must(err)
}

// finish checks the exit status, and all that stays on the screen.
func (c *screen) finish(code int, pattern string) {
	c.s.t.Helper()
	_ = c.cmd.Wait()
	<-c.drained
	if c.cmd.ProcessState.ExitCode() != code || c.emulator.Mode()&vt10x.ModeWrap == 0 {
		c.s.t.Fatalf("%s, in terminal mode %b, with:\n%s", c.cmd.ProcessState, c.emulator.Mode(), c.text())
	}
	c.s.match(c.text(), `\A`+pattern+`\z`)
}

func terminalShowsProgress(s *shop) {
	const bar, logLines = `^\[=+> *\] +\d+% user  `, `(time=[^\[\n]*\n?)+`
	s.addUsers(4, 600)
	s.exec("ANALYZE TABLE users")
	s.source += "  max_read_rate: 400\n"
	s.rules(userRule)

	c := s.onTerminal(200, 30, "run --once")
	c.await(bar + `copying $db.users: \d+ of about \d+ rows`)
	c.finish(0, logLines)

	s.catchUp()
	c = s.onTerminal(200, 30, "backfill user")
	c.await(bar + "copying")
	c.finish(0, "The backfill of user has begun.*")
	if backfill := s.Status().Sinks[0].Rules[0].Backfill; backfill != nil {
		s.t.Errorf("backfill has ended while %s", backfill)
	}

	s.do("DEL", "user:7")
	c = s.onTerminal(200, 30, "verify")
	c.await(bar + `\d+ checked`)
	c.finish(1, `missing +user +user:7\nuser: 600 checked.*\ntailrace: 1 entry is wrong.*`)
}

func terminalWatchesTheStatus(s *shop) {
	s.catchUp()
	// It is too narrow and too short for the status.
	c := s.onTerminal(40, 8, "status --watch")
	c.await(`^cache +streaming`)
	s.Stop()
	c.await(`\A[-\d]+ [:\d]+\n\nnot running.*\z`)
	s.expect(0, "pause cache")
	s.Start()
	c.await(`^cache +paused`)
	c.interrupt()
	c.finish(0, `[-\d]+ [:\d]+\n\nSINK.*\ncache +paused.*\n\nRULE.*\n\.\.\. and \d+ more lines\n\^C`)
}

func terminalWatchesATeam(s *shop) {
	m := newTeam(s, userRule)
	c := s.onTerminal(200, 30, "status --watch")
	c.await(`^cache +streaming`)
	s.Stop()
	m.on(m.instances[1]).expect(0, "pause cache")
	c.await(`^cache +paused`)
	c.interrupt()
	c.finish(0, `(?s).*`)
}
