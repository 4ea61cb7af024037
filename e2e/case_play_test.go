package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-mysql-org/go-mysql/client"
	"golang.org/x/sync/errgroup"
)

// casePlay is one run of one case.
type casePlay struct {
	t      *testing.T
	script *caseScript
	source *caseSource
	sinks  map[string]caseSink
	// links are those to "source" and to "sinks", if the script has faults for them.
	links map[string][]*faultyLink
	// variables are replaced in statements, directives and files.
	variables map[string]string

	instances map[string]*caseInstance
	instance  *caseInstance
	sessions  map[string]*client.Conn
	session   string
	// said is what the last command printed.
	said       string
	background errgroup.Group
	// settled is set once the sinks have caught up with the whole script.
	settled atomic.Bool
}

// caseDirectives has what each verb of a script does with the rest of its line.
var caseDirectives = map[string]func(p *casePlay, arg string) error{}

func newCasePlay(t *testing.T, script *caseScript, source *caseSource) *casePlay {
	p := &casePlay{
		t: t, script: script, source: source, session: "main",
		links: map[string][]*faultyLink{}, instances: map[string]*caseInstance{}, sessions: map[string]*client.Conn{},
	}
	p.variables = map[string]string{"$SOURCE": p.reach("source", source.followed.Addr), "$ROWS": strconv.Itoa(bigRows(source.primary.Flavor))}
	p.openSinks()
	p.switchInstance("main")
	return p
}

func (p *casePlay) play() {
	p.t.Helper()
	where := ""
	defer func() {
		if p.t.Failed() {
			p.t.Log("at", where)
		}
	}()
	for _, step := range p.script.steps {
		where = fmt.Sprintf("%s/script.sql:%d: %s %.100s", p.script.dir, step.line, step.verb, step.arg)
		p.must(p.do(step.verb, p.expand(step.arg)))
	}
	where = "the end of the script"
	if !p.hasFile(expectedFile) {
		return
	}
	p.must(p.finish())
	if !p.script.says("stream-only") {
		where = "a backfill into empty sinks"
		p.must(p.backfillAfresh())
	}
}

func (p *casePlay) do(verb, arg string) error {
	directive := caseDirectives[verb]
	if directive == nil {
		p.t.Fatalf("there is no directive @%s", verb)
	}
	return directive(p, arg)
}

// finish expects the sinks to be right, with no resync that the script has not owned up to.
func (p *casePlay) finish() error {
	p.wait()
	p.settled.Store(true)
	if err := errors.Join(p.background.Wait(), p.compareWithFile(expectedFile), p.instance.claimResyncs(nil), p.instance.keptPassword()); err != nil {
		return err
	}
	p.instance.Stop()
	return nil
}

// backfillAfresh expects reading the tables to give what following the log did.
func (p *casePlay) backfillAfresh() error {
	rules := p.instance.rulesFile
	p.openSinks()
	p.switchInstance("fresh")
	p.instance.rulesFile = rules
	p.start()
	return p.finish()
}

func (p *casePlay) expand(text string) string {
	for name, value := range p.variables {
		text = strings.ReplaceAll(text, name, value)
	}
	return text
}

func (p *casePlay) hasFile(name string) bool {
	_, err := os.Stat(filepath.Join(p.script.dir, name))
	return !errors.Is(err, os.ErrNotExist)
}

// file returns one of the case's files.
func (p *casePlay) file(name string) string {
	text, err := os.ReadFile(filepath.Join(p.script.dir, name))
	p.must(err)
	return p.expand(string(text))
}

func (p *casePlay) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *casePlay) number(text string) int {
	n, err := strconv.Atoi(text)
	p.must(err)
	return n
}

// always makes a directive of an action that takes no argument, and fails the test by itself.
func always(action func(*casePlay)) func(*casePlay, string) error {
	return func(p *casePlay, _ string) error {
		action(p)
		return nil
	}
}
