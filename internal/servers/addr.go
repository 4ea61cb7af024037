package servers

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"sync"
)

// Ports are taken from below the ranges that kernels hand to clients, so that
// no outgoing connection can take the port of a server that is restarting.
const (
	firstPort = 12000
	portCount = 20000
)

var loopback = netip.MustParseAddr("127.0.0.1")

// claims keeps the sockets of claimPort from being collected and closed.
var claims struct {
	sync.Mutex
	sockets []*net.UDPConn
}

// FreeAddr returns a loopback address that nothing listens on. No other call,
// in this process or another, returns it while this process lives.
func FreeAddr() (string, error) {
	addr, err := freeAddrPort()
	if err != nil {
		return "", err
	}
	return addr.String(), nil
}

func freeAddrPort() (addr netip.AddrPort, err error) {
	for range 100 {
		addr = netip.AddrPortFrom(loopback, firstPort+rand.N[uint16](portCount))
		if err = claimPort(addr); err == nil {
			return addr, nil
		}
	}
	return addr, fmt.Errorf("find a free port: %w", err)
}

// claimPort binds the UDP port of the same number: a lock that all processes
// see, that leaves the TCP port free, and that the kernel releases on exit.
func claimPort(addr netip.AddrPort) error {
	claim, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(addr))
	if err != nil {
		return err
	}
	// Dial rather than listen: a child forked at this moment would inherit a
	// listener, and hold the port until it execs.
	if conn, err := net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(addr)); err == nil {
		conn.Close()
		claim.Close()
		return fmt.Errorf("%s is in use", addr)
	}
	claims.Lock()
	defer claims.Unlock()
	claims.sockets = append(claims.sockets, claim)
	return nil
}
