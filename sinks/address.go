package sinks

import (
	"encoding/json"
	"strings"
)

// Address says where an entry lives in a sink. The last operation on an address wins.
//
// The Key of a document or a table's row is its container, its routing and its id, joined
// by NULs, which only the id may hold. So one pattern, and one prefix, serve for any kind of
// store. A row has no routing, and its id is the cells of its primary key. So is that
// of an Object, unless it is plain text, and then a row.KeyForm stands in place of the routing.
//
// The Key of a member is its collection's key, its shape's Mark, and the member.
type Address struct {
	// Shard is empty in a sink that has none.
	Shard string
	Key   string
}

// DocumentAddress returns the address of a document. Its routing may be empty.
func DocumentAddress(container, routing, id string) Address {
	return Address{Key: container + "\x00" + routing + "\x00" + id}
}

// Document is the reverse of DocumentAddress.
func (a Address) Document() (container, routing, id string) {
	container, rest, _ := strings.Cut(a.Key, "\x00")
	routing, id, _ = strings.Cut(rest, "\x00")
	return container, routing, id
}

// Unrouted returns a document's address without its routing. A store may take two
// addresses that agree in this for one.
func (a Address) Unrouted() Address {
	if container, routing, id := a.Document(); routing != "" {
		a.Key = DocumentAddress(container, "", id).Key
	}
	return a
}

// Member takes the address of a member apart. That of a whole key has no mark.
func (a Address) Member() (key string, mark byte, member string) {
	for i := range len(a.Key) {
		if a.Key[i] >= FieldMark {
			return a.Key[:i], a.Key[i], a.Key[i+1:]
		}
	}
	return a.Key, 0, ""
}

// Clone copies the address, so that keeping it does not keep a whole batch.
func (a Address) Clone() Address { return Address{a.Shard, strings.Clone(a.Key)} }

// storedAddress keeps a key that is not UTF-8.
type storedAddress struct {
	Shard string `json:"shard,omitempty"`
	Key   []byte `json:"key"`
}

// MarshalJSON encodes the address for storage.
func (a Address) MarshalJSON() ([]byte, error) {
	return json.Marshal(storedAddress{a.Shard, []byte(a.Key)})
}

// UnmarshalJSON is the reverse of MarshalJSON.
func (a *Address) UnmarshalJSON(data []byte) error {
	var stored storedAddress
	err := json.Unmarshal(data, &stored)
	*a = Address{stored.Shard, string(stored.Key)}
	return err
}

// Show returns one of the target's addresses as a person would write it.
func (t *Target) Show(a Address) string {
	text := a.Key
	if t.Shape.HasContainers() {
		container, routing, id := a.Document()
		if text = strings.TrimPrefix(container, t.Generation+GenerationEnd) + "/" + id; t.Shape == Row || t.Shape == Object && routing != "" {
			text = text[:len(text)-1] // the end of the last cell
		} else if routing != "" {
			text += "?routing=" + routing
		}
	}
	if key, mark, member := a.Member(); mark != 0 {
		text = key + " " + member
	}
	if a.Shard != "" {
		return a.Shard + " " + text
	}
	return text
}

// Keys narrows a scan. A store may list keys that it leaves out.
type Keys interface {
	// Prefix starts every key that is wanted.
	Prefix() string
	// MayStart reports whether a wanted key could start with the text.
	MayStart(text string) bool
	// MarkIn returns the Mark of the members that are wanted in a key, or 0 if none are. A store
	// lists those members in place of the key, if it is a collection of that kind.
	MarkIn(key string) byte
}

// MayBeIn reports whether a wanted key could be in the named container.
func MayBeIn(wanted Keys, container string) bool { return wanted.MayStart(container + "\x00") }

// Search is what a scan looks for.
type Search struct {
	Keys
	// Foreign also looks in containers that Tailrace has never written to. A template may be
	// able to make their names, but a sweep must leave them alone.
	Foreign bool
}
