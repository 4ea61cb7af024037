// Package state keeps each lane's checkpoint, as a versioned and checksummed blob.
package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
)

// Store keeps blobs by name.
type Store interface {
	// Load returns nil if there is no such blob.
	Load(name string) ([]byte, error)
	// Save replaces a blob whole or not at all, and returns once that would survive
	// a loss of power.
	Save(name string, blob []byte) error
	// Where names the place of a blob, for messages.
	Where(name string) string
}

// Home is the Store that has all of a config's blobs.
type Home interface {
	Store
	Names() ([]string, error)
	Delete(name string) error
	// Place names it, for messages.
	Place() string
	// Identity tells it from a copy. Whoever has it may take over a sink from another who had.
	Identity() (string, error)
}

// ErrUnreachable marks trouble with a store on the network, which may pass.
var ErrUnreachable = errors.New("cannot reach the state")

// WithCure adds what to do to an error, unless it is one that says so itself.
func WithCure(err error, cure string) error {
	if errors.Is(err, ErrUnreachable) {
		return err
	}
	return fmt.Errorf("%w; %s", err, cure)
}

type envelope struct {
	Version  int             `json:"version"`
	Checksum uint32          `json:"crc32"`
	Data     json.RawMessage `json:"data"`
}

// Seal encodes a value as a blob of the given format version.
func Seal(version int, value any) ([]byte, error) {
	data, err := json.Marshal(value)
	return fmt.Appendf(nil, `{"version":%d,"crc32":%d,"data":%s}`+"\n", version, crc32.ChecksumIEEE(data), data), err
}

// ErrDamaged means that a blob is not as it was saved.
var ErrDamaged = errors.New("it is cut short or damaged")

// Unseal is the reverse of Seal.
func Unseal(blob []byte, version int, value any) error {
	var e envelope
	switch {
	case json.Unmarshal(blob, &e) != nil || e.Version < 1 || crc32.ChecksumIEEE(e.Data) != e.Checksum:
		return ErrDamaged
	case e.Version > version:
		return fmt.Errorf("a newer Tailrace wrote it (format %d, and this one reads %d)", e.Version, version)
	case json.Unmarshal(e.Data, value) != nil:
		return ErrDamaged
	}
	return nil
}
