package sinks

import (
	"encoding/json"
	"math/rand/v2"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/bloom"
)

// Shape is the form that a rule's rows take in a sink.
type Shape string

// The shapes.
const (
	// String is one value per key: the row as JSON, or a rule's own text.
	String Shape = "string"
	// Hash is one field per column.
	Hash Shape = "hash"
	// Field, Set and SortedSet make each row a member of a key that many rows share. A
	// Field has a value like a String, and a member of a SortedSet has its score as one.
	Field     Shape = "field"
	Set       Shape = "set"
	SortedSet Shape = "zset"
	// List is the rows that share a key, in order. It is always written whole.
	List Shape = "list"
	// Invalidate only removes keys, which the application fills.
	Invalidate Shape = "invalidate"
	// Version puts a token that no other Put has.
	Version Shape = "version"
	// Bloom adds members to a filter, and removes none.
	Bloom Shape = "bloom"
	// Document is the row as a JSON document with an id, in a search index.
	Document Shape = "document"
	// Object is the row as a document whose values keep their types, in a collection.
	Object Shape = "object"
	// Row is a row of a table, which is its container.
	Row Shape = "row"
	// Events is one change event per change, in order. Stream is the same, kept under a key.
	Events Shape = "events"
	Stream Shape = "stream"
)

// HasContainers reports whether entries of the shape are in tables, indexes or collections.
func (s Shape) HasContainers() bool { return s == Document || s == Object || s == Row }

// HasInstants reports whether the shape's stores take a DATETIME for a point in time.
func (s Shape) HasInstants() bool { return s == Document || s == Object }

// IDField is the field of an Object that holds its id.
const IDField = "_id"

// Mark returns the byte that stands between a key and a member in the shape's addresses, or
// 0 if its entries are whole keys. No text has these bytes.
func (s Shape) Mark() byte {
	switch s {
	case Field:
		return FieldMark
	case Set:
		return SetMark
	case SortedSet:
		return SortedSetMark
	case Bloom:
		return BloomMark
	default:
		return 0
	}
}

// The marks. They are stored with patterns and debts.
const (
	FieldMark     = 0xfc
	SetMark       = 0xfd
	SortedSetMark = 0xfe
	BloomMark     = 0xff
)

// IsEvents reports whether the shape's operations are Appends.
func (s Shape) IsEvents() bool { return s == Events || s == Stream }

// IsSignal reports whether the shape only tells an application that rows have changed. Its
// keys may be shared with other rules, and with the application.
func (s Shape) IsSignal() bool { return s == Invalidate || s == Version }

// Target is what all operations of one rule share.
type Target struct {
	Rule  string
	Shape Shape
	// Verbatim is set when a record's only field is the whole value, or a List's items are not JSON.
	Verbatim bool
	// An entry expires after TTL, plus a random part of Jitter. Zero is never.
	TTL, Jitter time.Duration
	// Tombstone is how long TombstoneValue stands in for an entry that is Gone, or 0.
	Tombstone time.Duration
	// AgainAfter is when each of an Invalidate's Removes is repeated, or 0 for never.
	AgainAfter time.Duration
	// MaxLen is the most events that a Stream keeps, or 0 for all.
	MaxLen int
	Filter bloom.Size
	// Mapping and Settings are the rule's own say in how a container is made, or nil.
	Mapping, Settings json.RawMessage
	// Generation tells a rule's indexes from its older ones of the same names. Unless it is
	// empty, it and GenerationEnd start each container's name. Readers find the indexes by their
	// names alone, unless Standby is set.
	Generation string
	Standby    bool
}

// GenerationEnd is in no container's own name.
const GenerationEnd = "\x01"

// TombstoneValue says that there is no such row.
const TombstoneValue = "null"

// Lifetime returns how long an entry that is written now is to last, or 0 for ever.
func (t *Target) Lifetime() time.Duration {
	if t.Jitter == 0 {
		return t.TTL
	}
	return t.TTL + rand.N(t.Jitter+1)
}
