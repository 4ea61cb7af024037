package redis

import (
	"slices"

	"github.com/tailrace-cdc/tailrace/internal/bloom"
	"github.com/tailrace-cdc/tailrace/internal/redisconn"
	"github.com/tailrace-cdc/tailrace/sinks"
)

// maxArguments is well below the million that Redis before 7 takes in one command.
const maxArguments = 1 << 16

// eventField is the one field of each entry in a stream.
const eventField = "event"

// command is a name and its arguments, of which the first is a key. They point into the batch or
// the builder, since a string or a number in an interface would cost an allocation.
type command []any

func (c command) key() string { return *c[1].(*string) }

// builder turns operations into as few commands as will do. They last until it is reset.
type builder struct {
	commands []command
	args     []any
	texts    []string
	numbers  []int64
	offsets  []uint32
	// open has the place in groups to which a collection's next member can be added.
	open    map[collection]int
	groups  []group
	members []groupMember
}

type collection struct {
	key string
	// verb points into verbs.
	verb *any
}

// group is the command at some place, and how many arguments its members will add.
type group struct{ place, room int }

type groupMember struct {
	op    *sinks.Op
	name  string
	mark  byte
	place int
}

// verbs has the commands that add and remove members, by their mark.
var verbs = [...]struct{ put, remove any }{
	sinks.FieldMark:     {"hset", "hdel"},
	sinks.SetMark:       {"sadd", "srem"},
	sinks.SortedSetMark: {"zadd", "zrem"},
	sinks.BloomMark:     {"bitfield", nil},
}

func (b *builder) reset() {
	clear(b.commands)
	clear(b.args)
	clear(b.texts)
	b.commands, b.args, b.texts, b.numbers, b.offsets = b.commands[:0], b.args[:0], b.texts[:0], b.numbers[:0], b.offsets[:0]
}

func (b *builder) text(s string) *string {
	b.texts = append(b.texts, s)
	return &b.texts[len(b.texts)-1]
}

func (b *builder) number(n int64) *int64 {
	b.numbers = append(b.numbers, n)
	return &b.numbers[len(b.numbers)-1]
}

// finish makes a command of the arguments from start on, unless that is only its name.
func (b *builder) finish(start int) {
	if end := len(b.args); end > start+1 {
		b.commands = append(b.commands, b.args[start:end:end])
	} else {
		b.args = b.args[:start]
	}
}

func (b *builder) add(args ...any) {
	b.args = append(b.args, args...)
	b.finish(len(b.args) - len(args))
}

// build returns the commands for some operations. Whole keys are deleted first.
func (b *builder) build(ops []*sinks.Op) []command {
	first, start, others := len(b.commands), len(b.args), false
	b.args = append(b.args, "del")
	for _, op := range ops {
		if deletesKey(op) {
			b.args = append(b.args, &op.Key)
		}
	}
	b.finish(start)
	start, b.args = len(b.args), append(b.args, "mset")
	for _, op := range ops {
		if isPlainString(op) {
			b.args = append(b.args, &op.Key, &op.Body)
		} else {
			others = true
		}
	}
	if b.finish(start); others {
		b.buildOthers(ops)
	}
	return b.commands[first:]
}

func deletesKey(op *sinks.Op) bool {
	if op.Action != sinks.Remove {
		return op.Target.Shape == sinks.Hash || op.Target.Shape == sinks.List
	}
	_, mark, _ := op.Member()
	return mark == 0 && !op.LeavesTombstone()
}

func isPlainString(op *sinks.Op) bool {
	shape := op.Target.Shape
	return op.Action == sinks.BeginFill || op.Action == sinks.Put && op.Target.TTL == 0 && (shape == sinks.String || shape == sinks.Version)
}

func (b *builder) buildOthers(ops []*sinks.Op) {
	var ends []*sinks.Op
	for _, op := range ops {
		switch key, mark, member := op.Member(); {
		case mark != 0:
			b.noteMember(op, key, mark, member)
		case op.LeavesTombstone():
			b.add("set", &op.Key, sinks.TombstoneValue, "px", b.number(op.Target.Tombstone.Milliseconds()))
		case op.Action == sinks.EndFill:
			ends = append(ends, op)
		case op.Action == sinks.Append && op.Target.MaxLen > 0:
			b.add("xadd", &op.Key, "maxlen", &op.Target.MaxLen, "*", eventField, &op.Body)
		case op.Action == sinks.Append:
			b.add("xadd", &op.Key, "*", eventField, &op.Body)
		case op.Action != sinks.Put || isPlainString(op):
		case op.Target.Shape == sinks.Hash:
			b.addWhole("hset", op)
		case op.Target.Shape == sinks.List:
			b.addWhole("rpush", op)
		default:
			b.add("set", &op.Key, &op.Body, "px", b.number(op.Target.Lifetime().Milliseconds()))
		}
	}
	b.fillGroups()
	for _, op := range ends {
		b.add("setrange", &op.Key, bloom.EndedAt, &op.Body)
	}
	// Clearing a map takes as long as it once was large, and a Cluster builds for each slot.
	if len(b.open) > len(ops)/2 && len(ops) > 64 {
		b.open = nil
	}
	clear(b.open)
}

// addWhole fills a key that has just been deleted.
func (b *builder) addWhole(verb any, op *sinks.Op) {
	start := len(b.args)
	b.args = append(b.args, verb, &op.Key)
	for item := range sinks.Items(op.Body) {
		b.args = append(b.args, b.text(item))
	}
	if b.finish(start); op.Target.TTL > 0 {
		b.add("pexpire", &op.Key, b.number(op.Target.Lifetime().Milliseconds()))
	}
}

// noteMember finds a member its command. Those are filled once their sizes are known.
func (b *builder) noteMember(op *sinks.Op, key string, mark byte, member string) {
	verb, room := &verbs[mark].put, 2
	if op.Action == sinks.Remove {
		verb = &verbs[mark].remove
	}
	if *verb == nil {
		return
	}
	if mark == sinks.BloomMark {
		room = 4 * int(op.Target.Filter.Hashes)
	}
	i, open := b.open[collection{key, verb}]
	if !open || b.groups[i].room > maxArguments {
		if i = len(b.groups); b.open == nil {
			b.open = map[collection]int{}
		}
		b.groups, b.open[collection{key, verb}] = append(b.groups, group{place: len(b.commands)}), i
		b.add(*verb, b.text(key))
	}
	b.groups[i].room += room
	b.members = append(b.members, groupMember{op, member, mark, b.groups[i].place})
}

func (b *builder) fillGroups() {
	for _, g := range b.groups {
		start, head := len(b.args), b.commands[g.place]
		end := start + len(head) + g.room
		b.args = slices.Grow(append(b.args, head...), g.room)[:end]
		b.commands[g.place] = b.args[start : start+len(head) : end]
	}
	for _, m := range b.members {
		switch c := &b.commands[m.place]; {
		case m.op.Action == sinks.Remove || m.mark == sinks.SetMark:
			*c = append(*c, b.text(m.name))
		case m.mark == sinks.FieldMark:
			*c = append(*c, b.text(m.name), &m.op.Body)
		case m.mark == sinks.SortedSetMark:
			*c = append(*c, &m.op.Body, b.text(m.name))
		default:
			from := len(b.offsets)
			b.offsets = m.op.Target.Filter.AppendOffsets(b.offsets, m.name)
			for j := from; j < len(b.offsets); j++ {
				*c = append(*c, "set", "u1", &b.offsets[j], "1")
			}
		}
	}
	clear(b.members)
	b.groups, b.members = b.groups[:0], b.members[:0]
}

// sift goes through the answers to some commands. It adds the keys that were of the wrong type
// to clashes, and returns any other error.
func sift(commands []command, replies []any, clashes *[]string) error {
	for i, reply := range replies {
		switch err, failed := reply.(error); {
		case !failed:
		case redisconn.IsWrongType(err):
			*clashes = append(*clashes, commands[i].key())
		default:
			return err
		}
	}
	return nil
}
