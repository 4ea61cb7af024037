// Package redisconn is what the Redis sink and source share: the options of a connection to
// one server, to Sentinel or to a Cluster, and what their errors mean.
package redisconn

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/tailrace-cdc/tailrace/config"
)

const (
	// Timeout bounds each dial, read and write.
	Timeout = 10 * time.Second

	defaultPort, sentinelPort = 6379, 26379
)

// Schemes are those of a single server's URL.
var Schemes = []config.Scheme{{Name: "redis", DefaultPort: defaultPort}, {Name: "rediss", DefaultPort: defaultPort, TLS: true}}

// The client logs each failed dial by itself. The lane reports them better.
func init() { logging.Disable() }

// Options is the fields of a connection. Embed it in a source's or a sink's.
type Options struct {
	URL          config.URL `yaml:"url"`
	config.Login `yaml:",inline"`
	Cluster      config.Terms     `yaml:"cluster"`
	Sentinel     *sentinelOptions `yaml:"sentinel"`
}

// sentinelOptions has the login of the sentinels, which is not that of the servers.
type sentinelOptions struct {
	Master       config.Text   `yaml:"master,required"`
	Addrs        config.Terms  `yaml:"addrs,required"`
	DB           int           `yaml:"db"`
	User         config.Text   `yaml:"user"`
	Password     config.Secret `yaml:"password"`
	PasswordFile config.Text   `yaml:"password_file"`
}

// Server is Options, checked and with their files read.
type Server struct {
	options *goredis.UniversalOptions
	role    string
}

// Resolve returns the server of a decoded section. role is "source" or "sink".
func (o *Options) Resolve(section config.Section, role string, errs *config.Errors) *Server {
	given := len(slices.DeleteFunc([]bool{o.URL.Line != 0, o.Cluster != nil, o.Sentinel != nil}, func(is bool) bool { return !is }))
	if given > 1 || given == 0 && len(*errs) == 0 {
		errs.Add(section.Errorf("the %s needs exactly one of url, cluster and sentinel", role))
	}
	client := &goredis.UniversalOptions{
		// The lane retries. A retry by the client would run a transaction on a
		// connection that watches nothing.
		MaxRetries: -1, DialerRetries: 1,
		DialTimeout: Timeout, ReadTimeout: Timeout, WriteTimeout: Timeout, ContextTimeoutEnabled: true,
		WriteBufferSize: 128 << 10,
		// Version 2 of the protocol has no push messages to look for before each reply.
		Protocol: 2, DisableIdentity: true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	}
	endpoint := o.resolve(section, client, errs)
	client.Username, client.Password, client.TLSConfig = endpoint.User, string(endpoint.Password), endpoint.TLS
	client.IsClusterMode = o.Cluster != nil
	return &Server{client, role}
}

// Connect returns a client, which dials when it is first used.
func (s *Server) Connect() goredis.UniversalClient {
	switch options := *s.options; {
	case options.IsClusterMode:
		cluster := options.Cluster()
		cluster.DisableRoutingPolicies = true
		return goredis.NewClusterClient(cluster)
	case options.MasterName != "":
		return goredis.NewFailoverClient(options.Failover())
	default:
		return goredis.NewClient(options.Simple())
	}
}

// ConnectTo returns a client of one node of a Cluster, whose connections have a name.
func (s *Server) ConnectTo(addr, name string) *goredis.Client {
	options := s.options.Simple()
	options.Addr, options.ClientName = addr, name
	return goredis.NewClient(options)
}

// Addr is the server's host and port, or the first of several.
func (s *Server) Addr() string { return s.options.Addrs[0] }

// Name is Addr, or the name that Sentinel knows the master by.
func (s *Server) Name() string { return cmp.Or(s.options.MasterName, s.Addr()) }

// User is the name to give ACL SETUSER.
func (s *Server) User() string { return cmp.Or(s.options.Username, "default") }

// Place is the server's URL, without secrets.
func (s *Server) Place() string {
	place := fmt.Sprintf("redis://%s/%d", s.Addr(), s.options.DB)
	if s.options.MasterName != "" {
		place += "?master=" + url.QueryEscape(s.options.MasterName)
	}
	return place
}

// resolve gives the client its addresses, and returns the login.
func (o *Options) resolve(section config.Section, client *goredis.UniversalOptions, errs *config.Errors) config.Endpoint {
	listed, port := o.Cluster, defaultPort
	switch {
	case o.Sentinel != nil:
		login, err := config.Login{User: o.Sentinel.User, Password: o.Sentinel.Password, PasswordFile: o.Sentinel.PasswordFile}.Complete(config.Endpoint{})
		errs.Add(err)
		client.MasterName, client.DB = o.Sentinel.Master.Value, o.Sentinel.DB
		client.SentinelUsername, client.SentinelPassword = login.User, string(login.Password)
		listed, port = o.Sentinel.Addrs, sentinelPort
	case o.Cluster == nil:
		endpoint, err := config.Connection{URL: o.URL, Login: o.Login}.Resolve(Schemes...)
		errs.Add(err)
		db, err := strconv.ParseUint(cmp.Or(endpoint.Path, "0"), 10, 31)
		if err != nil {
			errs.Add(o.URL.Errorf("the url's path must be a database number, as in redis://host:6379/0"))
		}
		client.Addrs, client.DB = []string{endpoint.Addr}, int(db)
		return endpoint
	}
	for _, text := range listed {
		addr, err := text.Address(port)
		errs.Add(err)
		client.Addrs = append(client.Addrs, addr)
	}
	if slices.Sort(client.Addrs); len(listed) == 0 && len(*errs) == 0 {
		errs.Add(section.Errorf("the list of addresses is empty; give at least one, as in [host:%d]", port))
	}
	endpoint, err := o.Complete(config.Endpoint{})
	errs.Add(err)
	return endpoint
}
