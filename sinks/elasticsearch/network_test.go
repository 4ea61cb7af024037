package elasticsearch_test

import (
	"bytes"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/servers"
	"github.com/tailrace-cdc/tailrace/sinks"
)

// gateway stands before the server, at the path /search. It passes on the requests that
// intercept does not answer.
func gateway(t *testing.T, intercept func(http.ResponseWriter, *http.Request) (answered bool)) *httptest.Server {
	proxy := http.StripPrefix("/search", httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: server.Addr}))
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !intercept(w, r) {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(front.Close)
	return front
}

// interceptingBulks returns a client whose bulk requests get the status that decide gives, unless that is 0.
func interceptingBulks(t *testing.T, decide func(uri string, body []byte) int) client {
	front := gateway(t, func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.HasSuffix(r.URL.Path, "/_bulk") {
			return false
		}
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		status := decide(strings.TrimPrefix(r.RequestURI, "/search"), body)
		if status != 0 {
			w.WriteHeader(status)
		}
		return status != 0
	})
	front.Start()
	return newClientWith(t, at(front.URL+"/search"))
}

func TestLateRequestChangesNothing(t *testing.T) {
	held := make(chan [2]string, 1)
	c := interceptingBulks(t, func(uri string, body []byte) int {
		if !bytes.Contains(body, []byte("late")) {
			return 0
		}
		held <- [2]string{"POST " + uri, string(body)}
		return http.StatusGatewayTimeout
	})
	late := c.Batch(c.Put("changed", "late"), c.Put("removed", "late"), c.Remove("restored"))
	if _, err := c.Sink.Apply(t.Context(), late); err == nil {
		t.Fatal("the batch got through")
	}
	next := c.Batch(c.Put("changed", "new"), c.Remove("removed"), c.Put("restored", "new"))
	c.Send(next)
	request := <-held
	do(t, request[0], request[1])
	c.Expect(map[string]string{"changed": "new", "restored": "new"})

	outdated := c.Batch(c.Put("changed", "old"), c.Remove("restored"))
	outdated.Seq = late.Seq
	if failures := c.apply(outdated); len(failures) != 2 {
		t.Errorf("the conflicts show as %v", failures)
	}
}

func TestRepeated429ShrinksRequests(t *testing.T) {
	c := interceptingBulks(t, func(_ string, body []byte) int {
		if len(body) > 20_000 {
			return http.StatusTooManyRequests
		}
		return 0
	})
	want := map[string]string{}
	var ops []sinks.Op
	for i := range 1000 {
		id := fmt.Sprint(i)
		want[id], ops = id, append(ops, c.Put(id, id))
	}
	batch := c.Batch(ops...)
	for round := 0; len(batch.Ops) > 0; round++ {
		var rest []sinks.Op
		for _, failure := range c.apply(batch) {
			if rest = append(rest, batch.Ops[failure.Index]); !failure.Temporary || round > 8 {
				t.Fatalf("round %d: %v", round, failure)
			}
		}
		batch.Ops = rest
	}
	c.Expect(want)
}

func TestDeadNodeIsPassedOver(t *testing.T) {
	dead, err := servers.FreeAddr()
	if err != nil {
		t.Fatal(err)
	}
	c := newClientWith(t, fmt.Sprintf(`{url: "http://%s/elsewhere", nodes: [%q]}`, dead, server.URL()))
	c.Send(c.Batch(c.Put("a", "1")))
	c.Expect(map[string]string{"a": "1"})
}

func TestCredentialsTLSAndCompression(t *testing.T) {
	var compressed atomic.Bool
	front := gateway(t, func(w http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get("Content-Encoding") == "gzip" {
			compressed.Store(true)
		}
		user, password, _ := r.BasicAuth()
		if user+":"+password == "ann:right" || r.Header.Get("Authorization") == "APIKey right" {
			return false
		}
		http.Error(w, r.Header.Get("Authorization")+password, http.StatusUnauthorized)
		return true
	})
	front.StartTLS()
	ca := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	connect := func(more string) client {
		return newClientWith(t, fmt.Sprintf(`{url: "%s/search/", %s}`, front.URL, more))
	}
	trusting := fmt.Sprintf("tls: {ca: %q}, ", ca)
	for _, options := range []string{"user: ann, password: right", "api_key: right, compress: true"} {
		c := connect(trusting + options)
		c.Send(c.Batch(c.Put("a", "1")))
		c.Expect(map[string]string{"a": "1"})
		if keys := c.scanAll("", false); len(keys) != 1 || compressed.Load() != strings.Contains(options, "compress") {
			t.Errorf("with %s a scan finds %q, and compression is %v", options, keys, compressed.Load())
		}
	}
	for options, want := range map[string]string{
		trusting + "user: ann, password: hunter2": "401", trusting + "api_key: hunter2": "401", "api_key: hunter2": "certificate",
	} {
		findings := fmt.Sprint(connect(options).Sink.Check(t.Context(), nil))
		if expectContains(t, findings, want); strings.Contains(findings, "hunter2") {
			t.Errorf("the secret shows in %s", findings)
		}
	}
}

func TestOnlyTheServerCanSayThatAMarkerIsGone(t *testing.T) {
	for _, status := range []int{http.StatusOK, http.StatusTemporaryRedirect, http.StatusNotFound} {
		front := gateway(t, func(w http.ResponseWriter, r *http.Request) bool {
			http.Redirect(w, r, server.URL()+r.URL.Path, status)
			return true
		})
		front.Start()
		if _, err := newClientWith(t, at(front.URL)).store().Marker(t.Context(), "m"); err == nil {
			t.Errorf("a gateway's %d passes for an answer", status)
		}
	}
}
