package e2e

import (
	"fmt"

	"github.com/tailrace-cdc/tailrace/internal/servers"
	"github.com/tailrace-cdc/tailrace/internal/servers/servertest"
)

// The directives that break the network to "source" or to "sinks".
func init() {
	caseDirectives["cut"] = onLinks(func(l *faultyLink) { l.front.Cut() })
	caseDirectives["silence"] = onLinks(func(l *faultyLink) {
		l.back.Silence()
		l.front.Retarget(l.server)
	})
	caseDirectives["restore"] = onLinks(func(l *faultyLink) { l.back.Restore() })
}

// faultyLink is two proxies in a row, so that new connections can go around the
// back one while it holds the bytes of the old.
type faultyLink struct {
	front, back *servers.Proxy
	server      string
}

// reach returns the address by which Tailrace gets to a server.
func (p *casePlay) reach(side, server string) string {
	if !p.script.needsProxies() {
		return server
	}
	back := servertest.Proxy(p.t, server)
	link := &faultyLink{servertest.Proxy(p.t, back.Addr), back, server}
	p.links[side] = append(p.links[side], link)
	return link.front.Addr
}

func onLinks(fault func(*faultyLink)) func(*casePlay, string) error {
	return func(p *casePlay, side string) error {
		if len(p.links[side]) == 0 {
			return fmt.Errorf("no link leads to %q", side)
		}
		for _, link := range p.links[side] {
			fault(link)
		}
		return nil
	}
}
