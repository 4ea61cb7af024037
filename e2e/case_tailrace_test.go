package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/tailrace-cdc/tailrace/e2e/rig"
	"github.com/tailrace-cdc/tailrace/internal/servers"
)

// The directives that set up and drive Tailrace.
func init() {
	maps.Copy(caseDirectives, map[string]func(*casePlay, string) error{
		"start":      always(func(p *casePlay) { p.start(); p.wait() }),
		"launch":     always((*casePlay).start),
		"wait":       always((*casePlay).wait),
		"stop":       always(func(p *casePlay) { p.instance.Stop() }),
		"kill":       always(func(p *casePlay) { p.instance.Kill() }),
		"run":        (*casePlay).run,
		"instance":   func(p *casePlay, name string) error { p.switchInstance(name); return nil },
		"rules":      func(p *casePlay, file string) error { p.instance.rulesFile = file; return nil },
		"config":     func(p *casePlay, file string) error { p.instance.configFile = file; return nil },
		"source":     func(p *casePlay, fields string) error { return yaml.Unmarshal([]byte(fields), &p.instance.source) },
		"env":        func(p *casePlay, setting string) error { p.instance.Env = append(p.instance.Env, setting); return nil },
		"lose-state": func(p *casePlay, _ string) error { return os.RemoveAll(p.instance.State) },
		"cut-state":  (*casePlay).cutState,
	})
}

// caseInstance is one Tailrace of a case, and what its config is made from.
type caseInstance struct {
	*rig.Tailrace
	source    map[string]any
	rulesFile string
	// configFile, if set, is the whole config.
	configFile string
	// claimedResyncs counts the resyncs in the log that the script has accounted for.
	claimedResyncs int
}

func (p *casePlay) switchInstance(name string) {
	if p.instances[name] == nil {
		p.instances[name] = &caseInstance{
			Tailrace: rig.New(p.t, ""), rulesFile: "rules.yaml",
			source: map[string]any{"url": p.expand("mysql://" + servers.ReaderUser + "@$SOURCE"), "password": servers.ReaderPassword},
		}
	}
	p.instance = p.instances[name]
}

// configure writes a config with each of the case's rules once for each sink.
func (p *casePlay) configure() {
	if file := p.instance.configFile; file != "" {
		p.instance.Configure(p.file(file))
		return
	}
	var written []map[string]yaml.Node
	p.must(yaml.Unmarshal([]byte(p.file(p.instance.rulesFile)), &written))
	sections, rules := map[string]any{}, []map[string]any{}
	for _, name := range p.sinkNames() {
		sections[name] = p.sinks[name].section()
		for _, fields := range written {
			rule := map[string]any{}
			for field, node := range fields {
				rule[field] = &node
			}
			rule["name"], rule["sink"] = ruleOnSink(fields["name"].Value, name), name
			p.sinks[name].adapt(rule)
			rules = append(rules, rule)
		}
	}
	config, err := yaml.Marshal(map[string]any{"source": p.instance.source, "sinks": sections, "rules": rules})
	p.must(err)
	p.instance.Configure(string(config))
}

func ruleOnSink(rule, sink string) string { return rule + "-" + sink }

func (p *casePlay) start() {
	p.source.catchUp(p.t, p.source.followed)
	p.configure()
	p.instance.Start()
}

func (p *casePlay) wait() {
	p.source.catchUp(p.t, p.source.followed)
	p.instance.Wait()
}

// run takes an exit status and a command. One that has $SINK is run for each sink.
func (p *casePlay) run(arg string) error {
	code, command, _ := strings.Cut(arg, " ")
	p.configure()
	p.said = ""
	for _, sink := range p.sinkNames() {
		result := p.instance.Run(strings.Fields(strings.ReplaceAll(command, "$SINK", sink))...)
		if p.said += result.Stdout + result.Stderr; result.Code != p.number(code) || strings.Contains(p.said, "goroutine ") {
			return fmt.Errorf("tailrace %s: %v", command, result)
		}
		if !strings.Contains(command, "$SINK") {
			break
		}
	}
	return lacksPassword(p.said)
}

func (in *caseInstance) keptPassword() error { return lacksPassword(in.Log()) }

func lacksPassword(output string) error {
	if strings.Contains(output, servers.ReaderPassword) {
		return fmt.Errorf("the password shows in %s", output)
	}
	return nil
}

// cutState cuts each file of the state to half its length.
func (p *casePlay) cutState(string) error {
	return filepath.Walk(p.instance.State, func(path string, info os.FileInfo, err error) error {
		if err != nil || info.IsDir() {
			return err
		}
		return os.Truncate(path, info.Size()/2)
	})
}
