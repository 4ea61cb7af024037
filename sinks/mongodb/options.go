package mongodb

import (
	"crypto/tls"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readconcern"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/connstring"

	"github.com/tailrace-cdc/tailrace/config"
)

const (
	defaultPort      = 27017
	selectionTimeout = 5 * time.Second
)

var (
	plainScheme = config.Scheme{Name: "mongodb", DefaultPort: defaultPort}
	srvScheme   = config.Scheme{Name: "mongodb+srv", DefaultPort: defaultPort}
)

// address is a sink's options, checked.
type address struct {
	// uri has the login in it, so that the driver gives that its usual defaults.
	uri             config.Secret
	tls             *tls.Config
	place, database string
}

func configure(section config.Section) (a address, err error) {
	var c config.Connection
	var errs config.Errors
	if errs.Add(section.Decode(&c)); c.URL.Line == 0 {
		return a, errs.Err()
	}
	scheme, endpoint, rest, err := c.URL.Split(plainScheme, srvScheme)
	if errs.Add(err); err != nil {
		return a, errs.Err()
	}
	endpoint, err = c.Complete(endpoint)
	errs.Add(err)
	login := ""
	switch {
	case endpoint.Password != "":
		login = escape(endpoint.User) + ":" + escape(string(endpoint.Password)) + "@"
	case endpoint.User != "":
		login = escape(endpoint.User) + "@"
	}
	parsed, err := connstring.ParseAndValidate("mongodb://" + login + withoutSRVOptions(rest))
	switch {
	case err != nil:
		errs.Add(c.URL.Errorf("%v; write mongodb://user@host:%d/database", err, defaultPort))
	case parsed.Database == "" || len(parsed.Database) > 63 || strings.ContainsAny(parsed.Database, "/\\. \"$\x00"):
		errs.Add(c.URL.Errorf(`url must name a database before any ?options, as in mongodb://host/shop, in up to 63 bytes without / \ . " $ or a space`))
	case parsed.SSLInsecure:
		errs.Add(c.URL.Errorf("the server's certificate is always verified; remove tlsInsecure, and give tls.ca"))
	case scheme == srvScheme && strings.ContainsAny(strings.Join(parsed.Hosts, ","), ",:"):
		errs.Add(c.URL.Errorf("a mongodb+srv url has one host and no port"))
	default:
		host := strings.ToLower(slices.Min(parsed.Hosts))
		if _, _, err := net.SplitHostPort(host); err != nil && scheme != srvScheme {
			host += ":" + strconv.Itoa(defaultPort)
		}
		a = address{config.Secret(scheme.Name + "://" + login + rest), endpoint.TLS, scheme.Name + "://" + host + "/" + parsed.Database, parsed.Database}
	}
	return a, errs.Err()
}

func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// withoutSRVOptions lets a mongodb+srv URL be checked as a plain one, which takes no DNS query.
func withoutSRVOptions(rest string) string {
	start, query, _ := strings.Cut(rest, "?")
	kept := slices.DeleteFunc(strings.Split(query, "&"), func(option string) bool { return strings.HasPrefix(strings.ToLower(option), "srv") })
	return strings.TrimSuffix(start+"?"+strings.Join(kept, "&"), "?")
}

// clientOptions overrides what would let a write be lost, or a read be stale. Retries are the lane's.
func (a address) clientOptions() *options.ClientOptions {
	o := options.Client().SetAppName("tailrace").SetServerSelectionTimeout(selectionTimeout).ApplyURI(string(a.uri)).
		SetWriteConcern(writeconcern.Majority()).SetReadConcern(readconcern.Local()).SetReadPreference(readpref.Primary()).SetRetryWrites(false)
	if a.tls != nil {
		o.SetTLSConfig(a.tls)
	}
	return o
}
