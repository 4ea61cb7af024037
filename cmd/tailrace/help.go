package main

import (
	"strings"

	"github.com/alecthomas/kong"
)

// examples has the lines that each command's help shows, and under "" those of the whole program.
var examples = map[string]string{
	"": `tailrace init mysql://root@127.0.0.1:3306/shop  # write a config
tailrace check                                  # try it
tailrace run                                    # copy the rows, and follow every change`,
	"init": `tailrace init mysql://root@127.0.0.1:3306/shop
tailrace init mysql://admin@db.example --table shop.users --table 'shop.order*'
tailrace init mysql://admin@db.example/shop --ca ca.pem --redis rediss://cache.example`,
	"check": `tailrace check
tailrace check --offline -c staging.yaml  # with no servers, as in CI`,
	"run": `tailrace run
tailrace run --once  # as a batch job`,
	"status": `tailrace status --watch
tailrace status --json`,
	"wait": `tailrace wait
tailrace wait --sink cache --timeout 5s`,
	"verify": `tailrace verify
tailrace verify --rule user --repair`,
	"backfill": `tailrace backfill user`,
	"plan":     `tailrace plan -c edited.yaml  # a copy beside the file in force`,
	"reload":   `tailrace reload`,
	"switch": `tailrace switch orders
tailrace switch orders --back`,
	"prune": `tailrace prune        # only show
tailrace prune --yes`,
	"pause":  `tailrace pause search`,
	"resume": `tailrace resume search`,
	"rejects": `tailrace rejects
tailrace rejects retry`,
	"route": `tailrace route orders 42
tailrace route orders -- -7`,
	"move-state": `tailrace move-state etcd://10.0.0.1:2379/shop`,
	"schema":     `tailrace schema > tailrace.schema.json`,
	"completion": `tailrace completion bash > ~/.local/share/bash-completion/completions/tailrace
tailrace completion zsh > ~/.zfunc/_tailrace  # a folder in fpath
tailrace completion fish > ~/.config/fish/completions/tailrace.fish`,
}

func addExamples(parser *kong.Kong) error {
	add := func(node *kong.Node, lines string) {
		if lines != "" {
			node.Detail = "Examples:\n\n  " + strings.ReplaceAll(lines, "\n", "\n  ")
		}
	}
	add(parser.Model.Node, examples[""])
	for _, command := range parser.Model.Children {
		add(command, examples[command.Name])
	}
	return nil
}
