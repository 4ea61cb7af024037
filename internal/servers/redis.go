package servers

import (
	"context"
	"crypto/tls"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"
)

// RedisOptions says how a server differs from a default installation.
type RedisOptions struct {
	TLS    bool // speak only TLS, with a certificate signed by CAFile
	Valkey bool // run Valkey in its place
	// Sentinel, unless it is empty, is the config file of a sentinel, which the server then is.
	Sentinel string
	Args     []string // more options for redis-server, such as "--requirepass", "secret"
}

// Redis is a running Redis server. It saves a snapshot only when told to, and
// loads that snapshot on Restart.
type Redis struct {
	daemon

	Addr   string
	CAFile string // set with RedisOptions.TLS

	client *redis.Client
}

// StartRedis starts an empty server and returns once it answers. The context
// bounds the start; the server runs until Close.
func StartRedis(ctx context.Context, opts RedisOptions) (*Redis, error) {
	name := "redis-server"
	if opts.Valkey {
		name = "valkey-server"
	}
	program, err := RedisProgram(ctx, name)
	if err != nil {
		return nil, err
	}
	addr, err := freeAddrPort()
	if err != nil {
		return nil, err
	}
	r := &Redis{Addr: addr.String()}
	r.program = program
	if r.dir, err = os.MkdirTemp("", "tailrace-redis-"); err != nil {
		return nil, err
	}
	if err := r.start(ctx, strconv.Itoa(int(addr.Port())), opts); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *Redis) start(ctx context.Context, port string, opts RedisOptions) error {
	clientOpts := redis.Options{Addr: r.Addr, ReadTimeout: patience}
	if i := slices.Index(opts.Args, "--requirepass"); i >= 0 && i+1 < len(opts.Args) {
		clientOpts.Password = opts.Args[i+1]
	}
	r.args = []string{"--bind", loopback.String(), "--save", ""}
	if opts.Sentinel != "" {
		r.args = []string{filepath.Join(r.dir, "sentinel.conf"), "--sentinel", "--bind", loopback.String()}
		if err := os.WriteFile(r.args[0], []byte(opts.Sentinel), 0o600); err != nil {
			return err
		}
	}
	if opts.TLS {
		cert, err := writeCertificate(r.dir)
		if err != nil {
			return err
		}
		r.CAFile = cert.caFile
		clientOpts.TLSConfig = &tls.Config{RootCAs: cert.roots, MinVersion: tls.VersionTLS12}
		r.args = append(r.args, "--port", "0", "--tls-port", port, "--tls-auth-clients", "no",
			"--tls-ca-cert-file", cert.caFile, "--tls-cert-file", cert.certFile, "--tls-key-file", cert.keyFile)
	} else {
		r.args = append(r.args, "--port", port)
	}
	r.args = append(r.args, opts.Args...)
	r.client = redis.NewClient(&clientOpts)
	r.ready = r.ping
	return r.Restart(ctx)
}

func (r *Redis) ping(ctx context.Context) error {
	// Dial first, because the client logs and backs off when it is refused.
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", r.Addr)
	if err != nil {
		return err
	}
	conn.Close()
	if err := r.client.Ping(ctx).Err(); !redis.HasErrorPrefix(err, "NOAUTH") {
		return err
	}
	return nil
}

// URL returns the server's address as a config names it.
func (r *Redis) URL() string {
	if r.CAFile != "" {
		return "rediss://" + r.Addr
	}
	return "redis://" + r.Addr
}

// Client returns the server's one shared client, which Close closes. It knows
// the certificate, and the password given with --requirepass.
func (r *Redis) Client() *redis.Client { return r.client }

// Close ends the server and deletes its files.
func (r *Redis) Close() {
	if r.client != nil {
		r.client.Close()
	}
	r.daemon.Close()
}
