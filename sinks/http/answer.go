package http

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	// longestWait caps Retry-After, so that one wrong answer cannot hold a lane for days.
	longestWait = 10 * time.Minute
	// throttledWait is for a 429 that names no time.
	throttledWait = time.Second
)

// verdict is what to do about a request.
type verdict uint8

const (
	accepted verdict = iota
	// refused blames something in the request, and stop the config or the receiver.
	refused
	retry
	stop
)

// answer is how a request went.
type answer struct {
	verdict      verdict
	reason, cure string
	notBefore    time.Time
	// tooLarge says that a smaller request may fare better.
	tooLarge bool
}

func (r *receiver) judge(method string, response *http.Response) answer {
	status := response.StatusCode
	// No entry can be under a key that is too long to ask for.
	absent := status == http.StatusNotFound || status == http.StatusGone || status == http.StatusRequestURITooLong
	if status/100 == 2 || absent && method == http.MethodDelete {
		return answer{verdict: accepted}
	}
	a := answer{verdict: stop, reason: strings.TrimSpace(fmt.Sprintf("%s answered a %s with %d %s", r.origin, method, status, http.StatusText(status)))}
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden, status == http.StatusProxyAuthRequired:
		a.cure = "check the sink's headers, user, password and secret"
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed:
		a.cure = "check the sink's url"
	case status < http.StatusBadRequest:
		a.cure = "only a 307 or a 308 to the same scheme, host and port is followed, so give the url that it leads to"
	case status == http.StatusTooManyRequests, status == http.StatusRequestTimeout, status == http.StatusTooEarly, status >= http.StatusInternalServerError:
		wait, given := retryAfter(response.Header)
		if !given && status == http.StatusTooManyRequests {
			wait = throttledWait
		}
		a.verdict, a.tooLarge = retry, status == http.StatusRequestTimeout || status == http.StatusGatewayTimeout
		if wait > 0 {
			a.notBefore, a.reason = time.Now().Add(wait), fmt.Sprintf("%s; waiting %s", a.reason, wait.Round(time.Second))
		}
	default:
		a.verdict, a.tooLarge = refused, status == http.StatusRequestEntityTooLarge
	}
	return a
}

// retryAfter reads a number of seconds, or a date, which it takes by the receiver's own clock.
func retryAfter(header http.Header) (wait time.Duration, given bool) {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, longestWait), true
	}
	then, err := http.ParseTime(text)
	if err != nil {
		return 0, false
	}
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return min(then.Sub(now), longestWait), true
}

// judgeError is for a request that got no answer. A receiver may be too slow for a large
// one, or hang up on it.
func (r *receiver) judgeError(err error) answer {
	failed, ok := errors.AsType[*net.OpError](err)
	return answer{verdict: retry, reason: r.origin + ": " + describe(err, r.timeout), tooLarge: !ok || failed.Op != "dial"}
}

// describe passes on only the errors that cannot quote what the other side sent, as those of net/http do.
func describe(err error, timeout time.Duration) string {
	if failed, ok := errors.AsType[*net.OpError](err); ok {
		return failed.Op + ": " + failed.Err.Error()
	}
	if failed, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return failed.Error() + "; check the sink's tls.ca and tls.server_name"
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return "the server does not speak TLS; check the url's scheme and port"
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Sprintf("no answer within %s", timeout)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return "the connection was closed before an answer"
	}
	return "the connection gave no valid HTTP answer; if that lasts, check the url's scheme and port"
}
