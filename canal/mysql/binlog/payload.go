package binlog

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"slices"

	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/klauspost/compress/zstd"
)

// payload unpacks a compressed transaction as it arrives, in the memory of one event.
type payload struct {
	open bool
	// rest is what follows the event's header: the fields, the data, any checksum.
	rest        io.Reader
	sum         hash.Hash32
	checksummed bool
	packed      bufio.Reader
	zstd        *zstd.Decoder
	events      bufio.Reader
	body        []byte
}

func (p *payload) start(header []byte, rest io.Reader, checksummed bool) error {
	size := int64(binary.LittleEndian.Uint32(header[9:])) - headerBytes
	if checksummed {
		size -= checksumBytes
	}
	p.open, p.rest, p.sum, p.checksummed = true, rest, crc32.NewIEEE(), checksummed
	_, _ = p.sum.Write(header)
	p.packed.Reset(io.TeeReader(io.LimitReader(rest, size), p.sum))
	compression, err := p.readFields()
	switch {
	case err != nil:
		return err
	case compression == replication.NONE:
		p.events.Reset(&p.packed)
		return nil
	case compression != replication.ZSTD:
		return fmt.Errorf("a transaction is compressed in an unknown way (%d)", compression)
	case p.zstd == nil:
		if p.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1)); err != nil {
			return err
		}
	}
	p.events.Reset(p.zstd)
	return p.zstd.Reset(&p.packed)
}

// readFields reads triples of type, length and value. Types and lengths fit one byte.
func (p *payload) readFields() (compression uint64, err error) {
	for {
		field, err := p.packed.ReadByte()
		if err != nil || field == replication.OTW_PAYLOAD_HEADER_END_MARK {
			return compression, err
		}
		size, _ := p.packed.ReadByte()
		value := make([]byte, size)
		if _, err := io.ReadFull(&p.packed, value); err != nil {
			return 0, err
		}
		if field == replication.OTW_PAYLOAD_COMPRESSION_TYPE_FIELD {
			compression = (&cursor{value}).packedInt()
		}
	}
}

// next reads an inner event. It checks the checksum before it gives out the last
// one, which commits the others.
func (p *payload) next(e *Event) error {
	header, err := p.events.Peek(headerBytes)
	if err != nil {
		return err
	}
	size := e.decodeHeader(header)
	if size < headerBytes {
		return ErrDamaged
	}
	if cap(p.body) > bufferBytes {
		p.body = nil
	}
	p.body = slices.Grow(p.body[:0], size)[:size]
	if _, err := io.ReadFull(&p.events, p.body); err != nil {
		return err
	}
	e.Body, e.Packed = p.body[headerBytes:], true
	if _, err := p.events.Peek(1); !errors.Is(err, io.EOF) {
		return err
	}
	p.open = false
	trailer, err := io.ReadAll(p.rest)
	if err == nil && p.checksummed && (len(trailer) != checksumBytes || binary.LittleEndian.Uint32(trailer) != p.sum.Sum32()) {
		return ErrDamaged
	}
	return err
}

func (p *payload) close() {
	if p.zstd != nil {
		p.zstd.Close()
	}
}
