package main

import (
	"fmt"

	"github.com/tailrace-cdc/tailrace/canal"
	"github.com/tailrace-cdc/tailrace/rules"
)

type routeCommand struct {
	jsonFlag
	Rule  string `arg:"" help:"The rule's name."`
	Value string `arg:"" help:"A value of the column that the rule shards by. Put -- before a negative one."`
}

func (c routeCommand) Run(a *app) error {
	var locations []rules.Location
	err := a.withPeek(func(lanes *canal.Canal) (err error) {
		locations, err = lanes.Locate(a.ctx, c.Rule, c.Value)
		return err
	})
	if err != nil {
		return err
	}
	if c.JSON {
		return printJSON(locations)
	}
	for _, l := range locations {
		fmt.Println(l.Shard, printable(l.Table))
	}
	return nil
}
