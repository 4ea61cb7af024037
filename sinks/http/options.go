package http

import (
	"cmp"
	"encoding/base64"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/tailrace-cdc/tailrace/config"
)

const (
	dialTimeout    = 5 * time.Second
	defaultTimeout = 30 * time.Second
)

var schemes = []config.Scheme{{Name: "https", DefaultPort: 443, TLS: true, Resource: true}, {Name: "http", DefaultPort: 80, Resource: true}}

type options struct {
	config.Connection
	Headers config.Map[config.Secret] `yaml:"headers"`
	Secret  *config.Secret            `yaml:"secret"`
	Timeout *config.Duration          `yaml:"timeout"`
}

// configure checks a sink's options, and returns its receiver without connecting.
func configure(section config.Section) (*receiver, error) {
	var o options
	var errs config.Errors
	errs.Add(section.Decode(&o))
	e, err := o.Resolve(schemes...)
	errs.Add(err)
	r := &receiver{addr: e.Addr, header: o.header(e, &errs), timeout: cmp.Or(o.Timeout, &config.Duration{Value: defaultTimeout}).Value}
	if r.timeout == 0 {
		errs.Add(o.Timeout.Errorf("timeout must be more than 0, as in 30s"))
	}
	if o.Secret != nil {
		if r.secret = []byte(*o.Secret); len(r.secret) == 0 {
			errs.Add(section.Errorf("secret is empty, so anybody could sign with it; give it a value, or remove it"))
		}
	}
	// A default port stays out of the Host header, as from any other client.
	if r.origin = "http://" + strings.TrimSuffix(e.Addr, ":80"); e.TLS != nil {
		r.origin = "https://" + strings.TrimSuffix(e.Addr, ":443")
	}
	r.origin = strings.ReplaceAll(r.origin, "%", "%25") // an IPv6 zone
	if r.path, r.query, _ = strings.Cut(string(e.Resource), "?"); r.query != "" {
		r.query = "?" + r.query
	}
	// A bare transport heeds no proxy variable, so the credentials go to this address alone.
	r.transport = &http.Transport{
		DialContext:     (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSClientConfig: e.TLS, TLSHandshakeTimeout: dialTimeout,
		MaxIdleConnsPerHost: sideBySide, IdleConnTimeout: 30 * time.Second,
		MaxResponseHeaderBytes: longestAnswer, DisableCompression: true,
	}
	return r, errs.Err()
}

var headerName = regexp.MustCompile("^[-!#$%&'*+.^_`|~0-9A-Za-z]+$")

// ownHeaders say how a request is framed, or are the sink's to set.
var ownHeaders = []string{
	"Connection", "Content-Encoding", "Content-Length", "Expect", "Host", "Te", "Trailer", "Transfer-Encoding", "Upgrade",
	sequenceHeader, signatureHeader,
}

// header returns those of every request. Its errors quote no name but a known one, since
// a slip in the YAML can make a name of a value.
func (o *options) header(e config.Endpoint, errs *config.Errors) http.Header {
	header := http.Header{}
	for _, entry := range o.Headers {
		name, value := http.CanonicalHeaderKey(entry.Key.Value), strings.TrimSpace(string(entry.Value))
		switch {
		case !headerName.MatchString(name):
			errs.Add(entry.Key.Errorf("this is not the name of a header; write it as in X-Api-Key: value"))
		case slices.Contains(ownHeaders, name):
			errs.Add(entry.Key.Errorf("the header %s cannot be set; remove it", name))
		case header[name] != nil:
			errs.Add(entry.Key.Errorf("this header is given twice; keep one"))
		case strings.ContainsFunc(value, unicode.IsControl):
			errs.Add(entry.Key.Errorf("this header's value holds a line break or another control character; remove that"))
		}
		header.Set(name, value)
	}
	if e.User != "" || e.Password != "" {
		if header["Authorization"] != nil {
			errs.Add(o.URL.Errorf("give an Authorization header, or a user and a password, not both"))
		}
		header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(e.User+":"+string(e.Password))))
	}
	header.Set("User-Agent", cmp.Or(header.Get("User-Agent"), "tailrace"))
	return header
}
