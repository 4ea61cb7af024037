package http

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	signatureHeader = "Tailrace-Signature"
	sequenceHeader  = "Tailrace-Sequence"
	// longestAnswer is the most that is read of an answer's headers, and again of its body.
	longestAnswer = 64 << 10
	mostRedirects = 5
)

// receiver is the server that requests go to.
type receiver struct {
	// origin is all of the URL that may be shown. query is empty, or starts with its "?".
	addr, origin, path, query string
	header                    http.Header
	secret                    []byte
	timeout                   time.Duration
	transport                 *http.Transport
}

// request is a POST of events, or else a PUT or a DELETE, which has a key and a sequence.
type request struct {
	method, key, sequence string
	contentType           string
	// body must not be used again: the transport may still be reading it after an early answer.
	body []byte
}

// send makes a request, and follows the redirects that keep its method, its body and its origin.
func (r *receiver) send(ctx context.Context, q request) answer {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	target, header := r.url(q), r.headerOf(q)
	for redirects := 0; ; redirects++ {
		out, err := http.NewRequestWithContext(ctx, q.method, target, bytes.NewReader(q.body))
		if err != nil {
			return answer{verdict: stop, reason: r.origin + ": the url is not valid", cure: "percent-encode its path and query"}
		}
		out.Header = header
		response, err := r.transport.RoundTrip(out)
		if err != nil {
			return r.judgeError(err)
		}
		// Reading a short body to its end keeps the connection.
		_, _ = io.CopyN(io.Discard, response.Body, longestAnswer)
		_ = response.Body.Close()
		next, err := out.URL.Parse(response.Header.Get("Location"))
		repeats := response.StatusCode == http.StatusTemporaryRedirect || response.StatusCode == http.StatusPermanentRedirect
		if !repeats || err != nil || origin(next) != origin(out.URL) || redirects == mostRedirects {
			return r.judge(q.method, response)
		}
		target = next.String()
	}
}

func origin(u *url.URL) [3]string {
	port := "80"
	if u.Scheme == "https" {
		port = "443"
	}
	return [3]string{u.Scheme, strings.ToLower(u.Hostname()), cmp.Or(u.Port(), port)}
}

func (r *receiver) url(q request) string {
	if q.method == http.MethodPost {
		return r.origin + r.path + r.query
	}
	// Some servers read a + in a path as a space.
	return r.origin + strings.TrimSuffix(r.path, "/") + "/" + strings.ReplaceAll(url.PathEscape(q.key), "+", "%2B") + r.query
}

func (r *receiver) headerOf(q request) http.Header {
	header := r.header.Clone()
	if q.contentType != "" && header["Content-Type"] == nil {
		header.Set("Content-Type", q.contentType)
	}
	if q.sequence != "" {
		header.Set(sequenceHeader, q.sequence)
	}
	if r.secret != nil {
		// The key stands in for the path, which a proxy may rewrite.
		now, mac := time.Now().Unix(), hmac.New(sha256.New, r.secret)
		_, _ = fmt.Fprintf(mac, "%d\n%s\n%x\n%s\n", now, q.method, q.key, q.sequence)
		_, _ = mac.Write(q.body)
		header.Set(signatureHeader, fmt.Sprintf("t=%d,v1=%x", now, mac.Sum(nil)))
	}
	return header
}
