package e2e

import (
	"fmt"
	"os"
	"regexp"

	"golang.org/x/sys/unix"
)

// The directives that reach into the running process.
func init() {
	caseDirectives["memory-under"] = (*casePlay).expectPeakMemory
	caseDirectives["fill-disk"] = func(p *casePlay, _ string) error { return p.limitFileSize(0) }
	caseDirectives["free-disk"] = func(p *casePlay, _ string) error { return p.limitFileSize(unix.RLIM_INFINITY) }
}

func (p *casePlay) expectPeakMemory(mebibytes string) error {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.instance.Process().PID()))
	if err != nil {
		return err
	}
	if peak := p.number(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1])) >> 10; peak >= p.number(mebibytes) {
		return fmt.Errorf("%d MiB were resident", peak)
	}
	return nil
}

// limitFileSize makes writes to files fail as on a full disk, which would take privileges to set up.
func (p *casePlay) limitFileSize(bytes uint64) error {
	return unix.Prlimit(p.instance.Process().PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil)
}
