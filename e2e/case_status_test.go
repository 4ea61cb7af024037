package e2e

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/canal/lane"
	"github.com/tailrace-cdc/tailrace/internal/servers"
)

// casePatience is long enough for a loaded machine; only failing cases use it up.
const casePatience = time.Minute

// The directives that look at what Tailrace says.
func init() {
	maps.Copy(caseDirectives, map[string]func(*casePlay, string) error{
		"until":         (*casePlay).until,
		"says":          func(p *casePlay, pattern string) error { return expectMatch(pattern, p.said) },
		"logged":        func(p *casePlay, pattern string) error { return expectMatch(pattern, p.instance.Log()) },
		"printed":       func(p *casePlay, pattern string) error { return expectMatch(pattern, p.instance.Stdout()) },
		"never-printed": (*casePlay).expectNeverPrinted,
		"state":         (*casePlay).expectState,
		"copied":        (*casePlay).expectCopied,
		"resynced":      (*casePlay).expectResync,
		"may-resync":    func(p *casePlay, reason string) error { return p.instance.claimResyncs(regexp.MustCompile(reason)) },
		"no-resync":     func(p *casePlay, _ string) error { return p.instance.claimResyncs(nil) },
	})
}

// until repeats another directive until it succeeds.
func (p *casePlay) until(directive string) error {
	verb, arg, _ := strings.Cut(directive, " ")
	ctx, cancel := context.WithTimeout(p.t.Context(), casePatience)
	defer cancel()
	return servers.Poll(ctx, func() error { return p.do(verb, arg) })
}

func expectMatch(pattern, text string) error {
	if !regexp.MustCompile(pattern).MatchString(text) {
		return fmt.Errorf("nothing matches %s in:\n%s", pattern, text[max(0, len(text)-3000):])
	}
	return nil
}

func (p *casePlay) expectNeverPrinted(pattern string) error {
	if line := regexp.MustCompile(".*" + pattern + ".*").FindString(p.instance.Stdout()); line != "" {
		return fmt.Errorf("it printed %s", line)
	}
	return nil
}

// expectState takes a rule's name or "sinks", a state, and perhaps a pattern for the error.
func (p *casePlay) expectState(arg string) error {
	subject, pattern, _ := strings.Cut(arg, " ")
	for _, sink := range p.instance.Status().Sinks {
		state := fmt.Sprintf("%s %s", sink.State, sink.Error)
		if subject != "sinks" {
			i := slices.IndexFunc(sink.Rules, func(r lane.RuleStatus) bool { return r.Name == ruleOnSink(subject, sink.Name) })
			if i < 0 {
				return fmt.Errorf("%s has no rule %s", sink.Name, subject)
			}
			state = fmt.Sprintf("%s %s", sink.Rules[i].State, sink.Rules[i].Error)
		}
		if err := expectMatch("^"+pattern, state); err != nil {
			return fmt.Errorf("%s: %w", sink.Name, err)
		}
	}
	return nil
}

// expectCopied expects some sink's first rule to be in a backfill, and past so many rows.
func (p *casePlay) expectCopied(rows string) error {
	var progress []*lane.Backfill
	for _, sink := range p.instance.Status().Sinks {
		backfill := sink.Rules[0].Backfill
		if backfill != nil && backfill.Rows >= int64(p.number(rows)) {
			return nil
		}
		progress = append(progress, backfill)
	}
	return fmt.Errorf("the backfills are at %v", progress)
}

var resyncLine = regexp.MustCompile(`msg=resyncing .*reason=(.*)`)

// unclaimedResyncs returns the reasons for the resyncs since the script last spoke of any.
func (in *caseInstance) unclaimedResyncs() (reasons []string) {
	for _, match := range resyncLine.FindAllStringSubmatch(in.Log(), -1) {
		if match[1] != `"the rule is new"` {
			reasons = append(reasons, match[1])
		}
	}
	return reasons[in.claimedResyncs:]
}

// claimResyncs fails if a resync had another reason or, with nil, if there was any.
func (in *caseInstance) claimResyncs(allowed *regexp.Regexp) error {
	reasons := in.unclaimedResyncs()
	for _, reason := range reasons {
		if allowed == nil || !allowed.MatchString(reason) {
			return fmt.Errorf("an unexpected resync: %s", reason)
		}
	}
	in.claimedResyncs += len(reasons)
	return nil
}

// expectResync waits, and expects the log and the status to tell of a resync, and its reason.
func (p *casePlay) expectResync(reason string) error {
	p.wait()
	if len(p.instance.unclaimedResyncs()) == 0 {
		return errors.New("no resync was logged")
	}
	if err := p.instance.claimResyncs(regexp.MustCompile(reason)); err != nil {
		return err
	}
	var shown []string
	for _, sink := range p.instance.Status().Sinks {
		for _, rule := range sink.Rules {
			shown = append(shown, rule.LastResync)
		}
	}
	return expectMatch(reason, strings.Join(shown, "\n"))
}
