package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/tailrace-cdc/tailrace/config"
)

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

// completeWord is the first argument when a shell asks what may come next. The words of the command
// line follow, up to the one that is being typed. With no answer, the shell offers files.
const completeWord = "__complete"

var completionScripts = map[string]string{
	"bash": `_tailrace() {
	local IFS=$'\n'
	COMPREPLY=($("$1" __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null))
}
complete -o default -F _tailrace tailrace`,
	"zsh": `#compdef tailrace
_tailrace() {
	local -a found=(${(f)"$($words[1] __complete "${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
	if (($#found)); then compadd -a found; else _files; fi
}
if [[ $funcstack[1] == _tailrace ]]; then _tailrace; else compdef _tailrace tailrace; fi`,
	"fish": `function __tailrace
	set -l words (commandline -opc)
	set -l last (commandline -ct)
	$words[1] __complete $words[2..] "$last" 2>/dev/null | string match -e ''; or __fish_complete_path "$last"
end
complete -c tailrace -f -a '(__tailrace)'`,
}

func (c completionCommand) Run() error {
	_, err := fmt.Println(completionScripts[c.Shell])
	return err
}

// complete returns what the last word may become.
func complete(command *kong.Node, words []string) []string {
	words = slices.DeleteFunc(words, func(word string) bool { return word == "=" }) // bash splits --flag=value
	if len(words) == 0 {
		return nil
	}
	path, given := "", 0
	// pending is the flag whose value comes next.
	var pending *kong.Flag
	for _, word := range words[:len(words)-1] {
		child := slices.IndexFunc(command.Children, func(n *kong.Node) bool { return n.Name == word })
		name, value, joined := strings.Cut(word, "=")
		switch flag := flagNamed(command, name); {
		case pending != nil:
			flag, value, pending = pending, word, nil
			fallthrough
		case flag != nil && joined:
			if flag.Name == "config" {
				path = value
			}
		case flag != nil && !flag.IsBool():
			pending = flag
		case flag != nil:
		case child >= 0:
			command = command.Children[child]
		default:
			given++
		}
	}
	var found []string
	last := words[len(words)-1]
	switch path = cmp.Or(path, defaultConfig); {
	case pending != nil:
		found = values(pending.Value, path)
	case strings.HasPrefix(last, "-"):
		for _, flag := range slices.Concat(command.AllFlags(true)...) {
			found = append(found, "--"+flag.Name)
		}
	case given < len(command.Positional):
		found = values(command.Positional[given], path)
	default:
		for _, child := range command.Children {
			found = append(found, child.Name)
		}
	}
	return slices.DeleteFunc(found, func(word string) bool { return !strings.HasPrefix(word, last) })
}

func flagNamed(command *kong.Node, word string) *kong.Flag {
	for _, flag := range slices.Concat(command.AllFlags(true)...) {
		if word == "--"+flag.Name || flag.Short != 0 && word == "-"+string(flag.Short) {
			return flag
		}
	}
	return nil
}

// values returns what a flag or an argument may be.
func values(of *kong.Value, path string) (names []string) {
	if of.Enum != "" {
		return of.EnumSlice()
	}
	// Names need no passwords, so the file's errors do not matter.
	switch file, _ := config.Load(path); {
	case file == nil:
	case of.Name == "sink":
		names = file.Sinks.Keys()
	case of.Name == "rule":
		for _, rule := range file.Rules {
			names = append(names, rule.Name.Value)
		}
	}
	// bash puts a word on the command line unquoted.
	return slices.DeleteFunc(names, func(name string) bool { return !config.IsName(name) })
}
