package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// A style is an ANSI text attribute.
type style string

const (
	plain style = ""
	bold  style = "1"
	dim   style = "2"
	red   style = "31"
	green style = "32"
	cyan  style = "36"
)

const indent = "  "

// screen lays out the demo. Its zero settings suit a pipe: no colour, no pauses.
type screen struct {
	out    io.Writer
	colour bool
	pause  time.Duration
}

func newScreen(out *os.File, pause time.Duration) *screen {
	if info, err := out.Stat(); err != nil || info.Mode()&os.ModeCharDevice == 0 {
		return &screen{out: out}
	}
	return &screen{out: out, colour: os.Getenv("NO_COLOR") == "", pause: pause}
}

func (s *screen) paint(st style, text string) string {
	if !s.colour || st == plain {
		return text
	}
	return "\x1b[" + string(st) + "m" + text + "\x1b[0m"
}

// heading starts a step.
func (s *screen) heading(title string) {
	fmt.Fprintf(s.out, "\n%s\n", s.paint(bold, title))
}

// say prints indented lines, with thousands separators in numbers.
func (s *screen) say(st style, format string, args ...any) {
	text := message.NewPrinter(language.English).Sprintf(format, args...)
	for line := range strings.Lines(text) {
		fmt.Fprintln(s.out, indent+s.paint(st, strings.TrimRight(line, "\n")))
	}
}

// showRest counts the lines that were left out, if any were.
func (s *screen) showRest(count int) {
	if count > 0 {
		s.say(dim, "… and %d more", count)
	}
}

// prompt starts a line that is typed at a program.
func (s *screen) prompt(label string) {
	fmt.Fprint(s.out, indent, s.paint(dim, label), " ")
}

// typed shows a command as if it had been typed at that prompt.
func (s *screen) typed(label, command string) {
	s.prompt(label)
	fmt.Fprintln(s.out, s.paint(cyan, command))
}

// linger gives the viewer time to read.
func (s *screen) linger(ctx context.Context) {
	select {
	case <-time.After(s.pause):
	case <-ctx.Done():
	}
}
