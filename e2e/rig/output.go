package rig

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Log returns the standard error of every Start so far.
func (tr *Tailrace) Log() string { return tr.wholeLines("stderr") }

// Stdout returns the standard output of every Start so far.
func (tr *Tailrace) Stdout() string { return tr.wholeLines("stdout") }

// wholeLines leaves out a run's last line if it is being written, or was cut short by a kill.
func (tr *Tailrace) wholeLines(stream string) string {
	var all strings.Builder
	for run := range tr.runs {
		output, err := os.ReadFile(tr.outputFile(stream, run+1))
		tr.must(err)
		all.Write(output[:bytes.LastIndexByte(output, '\n')+1])
	}
	return all.String()
}

func (tr *Tailrace) outputFile(stream string, run int) string {
	return filepath.Join(tr.Dir, fmt.Sprintf("run-%d.%s", run, stream))
}
