package binlog

import (
	"bufio"
	"io"
)

const (
	bufferBytes  = 256 << 10
	packetHeader = 4
	// A packet of this size says that the message goes on in the next.
	fullPacket = 1<<24 - 1
)

// packetReader cuts the protocol's messages out of a stream. A small message is
// read in place. A large one is read through Read.
type packetReader struct {
	in *bufio.Reader
	// left is what remains of a large message's current packet, and more says that
	// another follows.
	left int
	more bool
}

func packetSize(header []byte) int { return int(header[0]) | int(header[1])<<8 | int(header[2])<<16 }

// ready reports whether next would return without waiting.
func (p *packetReader) ready() bool {
	if p.in.Buffered() < packetHeader {
		return false
	}
	header, _ := p.in.Peek(packetHeader)
	return p.in.Buffered() >= packetHeader+packetSize(header)
}

// next returns a message, which is valid until the next call, or nil for a large one.
func (p *packetReader) next() ([]byte, error) {
	if err := p.readHeader(); err != nil || p.left > bufferBytes {
		return nil, err
	}
	message, err := p.in.Peek(p.left)
	_, _ = p.in.Discard(len(message))
	return message, err
}

func (p *packetReader) readHeader() error {
	header, err := p.in.Peek(packetHeader)
	if err != nil {
		return err
	}
	p.left = packetSize(header)
	p.more = p.left == fullPacket
	_, err = p.in.Discard(packetHeader)
	return err
}

// Read reads a large message, to its end.
func (p *packetReader) Read(b []byte) (n int, err error) {
	for p.left == 0 && err == nil {
		if !p.more {
			return 0, io.EOF
		}
		err = p.readHeader()
	}
	if err == nil {
		n, err = p.in.Read(b[:min(len(b), p.left)])
		p.left -= n
	}
	if err == io.EOF { //nolint:errorlint // a reader returns it bare
		err = io.ErrUnexpectedEOF
	}
	return n, err
}
