package refresh

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"os"
	"sync"

	"github.com/tailrace-cdc/tailrace/internal/scratch"
	"github.com/tailrace-cdc/tailrace/sinks"
)

const (
	censusInMemory = 100_000
	pageBytes      = 512
	firstPages     = 1 << 15
	levelGrowth    = 8
)

// Census is a set of addresses of any size, in bounded memory. It serves rules whose
// keys, such as lower(email), cannot be turned back into rows: whatever a lap of the
// tables did not put in it has no row. It may be used from any goroutine.
//
// It keeps 64-bit hashes, which beyond the first few go to pages of a sparse temporary
// file. When a hash's page is full, it goes to the next, larger level of pages.
type Census struct {
	mu     sync.Mutex
	seed   maphash.Seed
	memory map[uint64]bool
	file   *os.File
	closed bool
	page   [pageBytes]byte
}

// NewCensus returns an empty census.
func NewCensus() *Census { return &Census{seed: maphash.MakeSeed(), memory: map[uint64]bool{}} }

// Count adds the address of each Put.
func (c *Census) Count(ops ...sinks.Op) error {
	for i := range ops {
		if ops[i].Action == sinks.Put {
			if _, err := c.find(ops[i].Address, true); err != nil {
				return err
			}
		}
	}
	return nil
}

// Has reports whether an address has been counted. A nil Census has none.
func (c *Census) Has(address sinks.Address) (bool, error) {
	if c == nil {
		return false, nil
	}
	return c.find(address, false)
}

func (c *Census) find(address sinks.Address, add bool) (found bool, err error) {
	hash := maphash.Comparable(c.seed, address) | 1 // 0 marks a free slot
	c.mu.Lock()
	defer c.mu.Unlock()
	switch found := c.memory[hash]; {
	case c.closed:
		return false, os.ErrClosed
	case found || len(c.memory) < censusInMemory:
		if add {
			c.memory[hash] = true
		}
		return found, nil
	}
	if found, err = c.findOnDisk(hash, add); err != nil {
		err = fmt.Errorf("listing a rule's keys: %w; point TMPDIR at a folder with room", err)
	}
	return found, err
}

func (c *Census) findOnDisk(hash uint64, add bool) (found bool, err error) {
	if c.file == nil {
		if c.file, err = scratch.File(); err != nil {
			return false, err
		}
	}
	for first, pages := uint64(0), uint64(firstPages); ; first, pages = first+pages, pages*levelGrowth {
		offset := int64(first+hash>>1%pages) * pageBytes
		n, err := c.file.ReadAt(c.page[:], offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return false, err
		}
		clear(c.page[n:])
		for slot := 0; slot < pageBytes; slot += 8 {
			switch binary.LittleEndian.Uint64(c.page[slot:]) {
			case hash:
				return true, nil
			case 0:
				if !add {
					return false, nil
				}
				_, err := c.file.WriteAt(binary.LittleEndian.AppendUint64(c.page[:0], hash), offset+int64(slot))
				return false, err
			}
		}
	}
}

// Close frees the file. It does nothing to a nil Census.
func (c *Census) Close() {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed = true; c.file != nil {
		_ = c.file.Close()
	}
}
