package config

import (
	"slices"
	"strconv"

	"gopkg.in/yaml.v3"
)

const (
	maxShards = 256
	maxWeight = 1_000_000
)

// Sharding is a rule's say in where its rows go.
type Sharding struct {
	By        Text   `yaml:"by"`
	Method    Text   `yaml:"method"`
	Tables    *int   `yaml:"tables"`
	Bounds    []Text `yaml:"bounds"`
	SplitRows int    `yaml:"split_rows"`
	JavaType  Text   `yaml:"java_type"`
}

// Shard is one item of a sink's shards.
type Shard struct {
	Name   Text
	Weight int
	// Section has the item's other fields, and those of the sink that the item does not set.
	Section
}

// Shards returns those of a sink's section, or nil if it has none.
func (s Section) Shards() (shards []Shard, err error) {
	d := newDecoder(s.File)
	members, _ := d.members(s.node, s.name)
	list := slices.IndexFunc(members, named("shards"))
	if list < 0 {
		return nil, nil
	}
	at, shared := d.at(members[list].key), slices.DeleteFunc(slices.Clone(members), named("shards"))
	if slices.ContainsFunc(shared, named("url")) {
		d.errs.Add(at.Errorf("give url or shards, not both"))
	}
	var items []Section
	d.decodeInto(members[list].value, &items, "shards")
	if len(items) > maxShards {
		return nil, at.Errorf("a sink may have %d shards; use tables to spread rows further", maxShards)
	}
	for i, item := range items {
		if !item.IsSet() {
			continue
		}
		shard := d.shard(item, shared, Text{strconv.Itoa(i), item.Pos})
		if slices.ContainsFunc(shards, func(other Shard) bool { return other.Name.Value == shard.Name.Value }) {
			d.errs.Add(shard.Name.Errorf("two shards are named %q; rename one", shard.Name.Value))
		}
		shards = append(shards, shard)
	}
	if len(d.errs) == 0 && !slices.ContainsFunc(shards, func(shard Shard) bool { return shard.Weight > 0 }) {
		d.errs.Add(at.Errorf("shards needs one that takes rows, as in [{name: a, url: ...}]"))
	}
	return shards, d.errs.Err()
}

func (d *decoder) shard(item Section, shared []member, name Text) Shard {
	shard := Shard{Name: name, Weight: 1, Section: item}
	shard.node = &yaml.Node{Kind: yaml.MappingNode, Style: item.node.Style, Line: item.Line, Column: item.Column}
	own, _ := d.members(item.node, item.name)
	for _, m := range own {
		switch m.key.Value {
		case "name":
			d.decodeInto(m.value, &shard.Name, "name")
			d.errs.Add(checkName(shard.Name, "shard"))
		case "weight":
			if d.decodeInto(m.value, &shard.Weight, "weight"); shard.Weight < 0 || shard.Weight > maxWeight {
				d.failf(m.value, "weight must be from 0 to %d", maxWeight)
			}
		default:
			shard.node.Content = append(shard.node.Content, m.key, m.value)
		}
	}
	for _, m := range shared {
		if !slices.ContainsFunc(own, named(m.key.Value)) {
			shard.node.Content = append(shard.node.Content, m.key, m.value)
		}
	}
	return shard
}

func named(field string) func(member) bool {
	return func(m member) bool { return m.key.Value == field }
}

// MaxRate takes max_rate, which any sink may have, out of a sink's section. Without one it is 0.
func (s Section) MaxRate() (rate int, rest Section, err error) {
	d := newDecoder(s.File)
	members, _ := d.members(s.node, s.name)
	i := slices.IndexFunc(members, named("max_rate"))
	if i < 0 {
		return 0, s, nil
	}
	if d.decodeInto(members[i].value, &rate, "max_rate"); rate == 0 && len(d.errs) == 0 {
		d.failf(members[i].value, "max_rate must be at least 1 row a second; remove it for no limit")
	}
	s.node = &yaml.Node{Kind: yaml.MappingNode, Style: s.node.Style, Line: s.Line, Column: s.Column}
	for _, m := range slices.Delete(members, i, i+1) {
		s.node.Content = append(s.node.Content, m.key, m.value)
	}
	return rate, s, d.errs.Err()
}
