package servers_test

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/servers"
	"github.com/tailrace-cdc/tailrace/internal/servers/servertest"
)

// send writes an inline Redis command on a new connection.
func send(t *testing.T, addr, command string) net.Conn {
	t.Helper()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", addr)
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	_, err = io.WriteString(conn, command+"\r\n")
	must(t, err)
	return conn
}

func readOK(conn net.Conn) error {
	_, err := io.ReadFull(conn, make([]byte, len("+OK\r\n")))
	return err
}

func TestAHeldWriteLandsAfterItsSenderHasGone(t *testing.T) {
	server := servertest.Redis(t, servers.RedisOptions{})
	proxy := servertest.Proxy(t, server.Addr)
	landed := func() error { return server.Client().Get(t.Context(), "late").Err() }

	proxy.Silence()
	conn := send(t, proxy.Addr, "SET late 1")
	must(t, conn.SetReadDeadline(time.Now().Add(100*time.Millisecond)))
	if err := readOK(conn); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("a silent proxy gave %v, want a timeout", err)
	}
	conn.Close()
	if landed() == nil {
		t.Fatal("the write passed a silent proxy")
	}
	proxy.Restore()
	servertest.Eventually(t, "the held write", landed)
}

func TestCutResetsAndRetargetRedirects(t *testing.T) {
	first, second := servertest.Redis(t, servers.RedisOptions{}), servertest.Redis(t, servers.RedisOptions{})
	proxy := servertest.Proxy(t, first.Addr)
	conn := send(t, proxy.Addr, "SET before 1")
	must(t, readOK(conn))

	proxy.Retarget(second.Addr)
	proxy.Cut()

	if err := readOK(conn); !errors.Is(err, syscall.ECONNRESET) {
		t.Errorf("a cut connection gave %v, want a reset", err)
	}
	must(t, readOK(send(t, proxy.Addr, "SET after 1")))
	must(t, first.Client().Get(t.Context(), "before").Err())
	must(t, second.Client().Get(t.Context(), "after").Err())
}
