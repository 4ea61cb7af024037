package main

type schemaCommand struct{}

func (schemaCommand) Run() error { return printJSON(drivers.Schema()) }
