package main

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"time"
)

// A recorder stands between Tailrace and a cache, and keeps what the busiest connection sent.
// Playing that back shows what the server takes from a client that costs nothing.
type recorder struct {
	recordable
	listener net.Listener
	relays   sync.WaitGroup
	mu       sync.Mutex
	tapes    [][]byte
	// sent is nil until stop.
	sent []byte
}

// A recordable is a store on one server, which takes the command quit.
type recordable interface {
	store
	rewindable
	addr() string
}

// startRecorder puts one in place of the rig's store.
func startRecorder(r *rig) (*recorder, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	rec := &recorder{recordable: r.store.(recordable), listener: listener}
	r.store = rec
	rec.relays.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			rec.relays.Go(func() { rec.relay(conn) })
		}
	})
	return rec, nil
}

func (r *recorder) sinkConfig() string {
	return strings.Replace(r.recordable.sinkConfig(), r.addr(), r.listener.Addr().String(), 1)
}

// relay leaves any failure for Tailrace to report.
func (r *recorder) relay(client net.Conn) {
	defer client.Close()
	server, err := net.Dial("tcp", r.addr())
	if err != nil {
		return
	}
	defer server.Close()
	go func() { _, _ = io.Copy(client, server) }()
	var tape bytes.Buffer
	_, _ = io.Copy(server, io.TeeReader(client, &tape))
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tapes = append(r.tapes, tape.Bytes())
}

func (r *recorder) stop() {
	r.listener.Close()
	r.relays.Wait()
	r.sent, r.tapes = append(slices.MaxFunc(r.tapes, func(a, b []byte) int { return len(a) - len(b) }), "quit\r\n"...), nil
}

func (r *recorder) play(ctx context.Context) (usage, error) {
	start := time.Now()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", r.addr())
	if err != nil {
		return usage{}, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	written := make(chan error, 1)
	go func() {
		_, err := conn.Write(r.sent)
		written <- err
	}()
	_, err = io.Copy(io.Discard, conn)
	return usage{elapsed: time.Since(start)}, errors.Join(err, <-written)
}
