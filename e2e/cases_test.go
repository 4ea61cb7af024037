package e2e

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/tailrace-cdc/tailrace/e2e/rig"
	"github.com/tailrace-cdc/tailrace/internal/servers"
	"github.com/tailrace-cdc/tailrace/internal/servers/servertest"
)

// TestCases plays each folder under cases. README.md describes what they hold.
func TestCases(t *testing.T) {
	paths, err := filepath.Glob("cases/*/script.sql")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	scripts := make([]*caseScript, len(paths))
	for i, path := range paths {
		if scripts[i], err = readScript(path); err != nil {
			t.Fatal(err)
		}
	}
	defer closeCaseCluster()
	defer closeCaseMongoDB()
	defer closeCaseTargets()
	rig.Program(t) // some cases have no time for a build
	for _, flavor := range servertest.Flavors() {
		for _, mode := range modesOf(flavor) {
			setting := sourceSetting{flavor, mode}
			t.Run(string(flavor)+"/"+string(mode), func(t *testing.T) {
				playAll(t, setting, slices.DeleteFunc(slices.Clone(scripts), func(s *caseScript) bool { return !s.suits(setting) }))
			})
		}
	}
}

// playAll hands the cases to workers, each of which plays them in turn on its own
// servers, so that what one case does to the log never reaches another. There are
// more workers than cores, because cases spend much of their time waiting.
func playAll(t *testing.T, setting sourceSetting, scripts []*caseScript) {
	queue := make(chan *caseScript, len(scripts))
	for _, script := range scripts {
		queue <- script
	}
	close(queue)
	var workers sync.WaitGroup
	for range min(2*runtime.NumCPU(), 8) {
		workers.Go(func() {
			reused := &reusedSource{setting: setting}
			defer reused.close()
			for script := range queue {
				t.Run(script.name(), func(t *testing.T) { newCasePlay(t, script, reused.lend(t, script)).play() })
			}
		})
	}
	workers.Wait()
}

func wholeMatrix() bool { return os.Getenv("TAILRACE_FLAVORS") == "all" }

// bigRows is the size of the big cases.
func bigRows(flavor servers.Flavor) int {
	if wholeMatrix() && flavor == servers.MySQL84 {
		return 2_000_000
	}
	return 200_000
}
