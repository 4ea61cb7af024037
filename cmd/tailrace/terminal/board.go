// Package terminal keeps a few lines up to date at the foot of a terminal.
package terminal

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"
)

const (
	eraseDown = "\r\x1b[J"
	// Lines are drawn with wrapping off, so each takes one row however wide its characters are.
	wrapOff, wrapOn = "\x1b[?7l", "\x1b[?7h"
)

// Is reports whether a file is a terminal that can move its cursor.
func Is(file *os.File) bool { return term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" }

// Board is lines that are drawn again in place. The cursor rests below them, and is never
// hidden, so a killed process leaves the terminal in order.
type Board struct {
	file *os.File

	mu    sync.Mutex
	lines []string
	// drawn counts the rows on the screen. There are none while other output is in mid-line.
	drawn   int
	midLine bool
}

// NewBoard returns an empty board, or nil if the file is no terminal.
func NewBoard(file *os.File) *Board {
	if !Is(file) {
		return nil
	}
	return &Board{file: file}
}

// Show replaces the lines, which must hold no control characters.
func (b *Board) Show(lines ...string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.lines = lines
	_, _ = b.file.WriteString(b.erase() + b.draw()) // nothing depends on it
}

func (b *Board) erase() string {
	rows := b.drawn
	if b.drawn = 0; rows == 0 {
		return ""
	}
	return fmt.Sprintf("\x1b[%dA%s", rows, eraseDown)
}

func (b *Board) draw() string {
	if b.midLine || len(b.lines) == 0 {
		return ""
	}
	lines := b.lines
	// The cursor cannot go back to a row that has scrolled away.
	if _, height, _ := term.GetSize(int(b.file.Fd())); height > 1 && len(lines) >= height {
		lines = append(lines[:height-2:height-2], fmt.Sprintf("... and %d more lines", len(lines)-height+2))
	}
	b.drawn = len(lines)
	return wrapOff + strings.Join(lines, "\n") + wrapOn + "\n"
}

// Above returns a writer to the file whose output appears above the board, which may be nil.
func (b *Board) Above(file *os.File) io.Writer {
	if b == nil || !Is(file) {
		return file
	}
	return above{b, file}
}

type above struct {
	board *Board
	file  *os.File
}

func (a above) Write(text []byte) (int, error) {
	b := a.board
	b.mu.Lock()
	defer b.mu.Unlock()
	_, _ = b.file.WriteString(b.erase())
	n, err := a.file.Write(text)
	if n > 0 {
		b.midLine = !bytes.HasSuffix(text[:n], []byte("\n"))
	}
	_, _ = b.file.WriteString(b.draw())
	return n, err
}

// Bar draws how much of an estimated total is done. It is never full, since the work is not over.
func Bar(done, total int64) string {
	const width = 20
	if total <= 0 {
		return "[" + strings.Repeat(".", width) + "]    "
	}
	percent := int(min(99, 100*float64(done)/float64(total)))
	return fmt.Sprintf("[%-*s] %2d%%", width, strings.Repeat("=", percent*width/100)+">", percent)
}
