package elasticsearch

import (
	"cmp"
	"compress/gzip"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/elastic/elastic-transport-go/v8/elastictransport"

	"github.com/tailrace-cdc/tailrace/config"
)

const dialTimeout = 5 * time.Second

var schemes = []config.Scheme{{Name: "http", DefaultPort: 9200}, {Name: "https", DefaultPort: 443, TLS: true}}

type options struct {
	config.Connection
	APIKey config.Secret `yaml:"api_key"`
	// Nodes are further ways into the same cluster.
	Nodes    []config.URL `yaml:"nodes"`
	Compress bool         `yaml:"compress"`
}

// configure checks a sink's options, and returns its cluster without connecting.
func configure(section config.Section) (*cluster, error) {
	var o options
	var errs config.Errors
	errs.Add(section.Decode(&o))
	first, err := o.Resolve(schemes...)
	errs.Add(err)
	if o.APIKey != "" && (first.User != "" || first.Password != "") {
		errs.Add(o.URL.Errorf("give api_key, or a user and a password, not both"))
	}
	if (first.User == "") != (first.Password == "") {
		errs.Add(o.URL.Errorf("a user and a password go together; give both"))
	}
	endpoints := []config.Endpoint{first}
	for _, address := range o.Nodes {
		connection := o.Connection
		connection.URL = address
		e, err := connection.Resolve(schemes...)
		if errs.Add(err); err == nil && first.Addr != "" && (e.TLS == nil) != (first.TLS == nil) {
			errs.Add(address.Errorf("a node must use https if url does, and http if not"))
		}
		e.User, e.Password = cmp.Or(e.User, first.User), cmp.Or(e.Password, first.Password)
		endpoints = append(endpoints, e)
	}
	if err := errs.Err(); err != nil {
		return nil, err
	}
	c := &cluster{}
	for _, e := range endpoints {
		n, err := o.newNode(e)
		if err != nil {
			return nil, err
		}
		c.nodes = append(c.nodes, n)
	}
	return c, nil
}

func (o *options) newNode(e config.Endpoint) (n node, err error) {
	address := &url.URL{Scheme: "http", Host: e.Addr}
	if e.TLS != nil {
		address.Scheme = "https"
	}
	if e.Path != "" {
		address.Path = "/" + e.Path
	}
	n.url = address.String()
	// A bare transport follows no redirect and heeds no proxy variable, so the
	// credentials go to this address alone.
	n.connections = &http.Transport{
		DialContext:     (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSClientConfig: e.TLS, TLSHandshakeTimeout: dialTimeout,
		MaxIdleConnsPerHost: 8, IdleConnTimeout: 30 * time.Second,
		DisableCompression: !o.Compress,
	}
	settings := []elastictransport.Option{
		elastictransport.WithURLs(address), elastictransport.WithTransport(n.connections), elastictransport.WithUserAgent("tailrace"),
		elastictransport.WithBasicAuth(e.User, string(e.Password)), elastictransport.WithAPIKey(strings.TrimSpace(string(o.APIKey))),
		// The lane retries. A retry here could skip a page of a scroll.
		elastictransport.WithDisableRetry(),
	}
	if o.Compress {
		settings = append(settings, elastictransport.WithCompression(gzip.BestSpeed))
	}
	n.client, err = elastictransport.NewClient(settings...)
	return n, err
}
