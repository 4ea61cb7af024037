package deploy

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/tailrace-cdc/tailrace/e2e/rig"
	"github.com/tailrace-cdc/tailrace/internal/servers"
	"github.com/tailrace-cdc/tailrace/internal/servers/servertest"
)

func needsTools(t *testing.T) {
	if os.Getenv("TAILRACE_DEPLOY") == "" {
		t.Skip("make test-deploy runs it")
	}
}

func TestCompose(t *testing.T) {
	needsTools(t)
	t.Setenv("MYSQL_PASSWORD", "x")
	t.Setenv("MYSQL_ROOT_PASSWORD", "x")
	run(t, "compose", "docker-compose", "config", "--quiet")
}

func TestUnit(t *testing.T) {
	needsTools(t)
	unit := filepath.Join(t.TempDir(), "tailrace.service")
	must(t, os.WriteFile(unit, []byte(strings.ReplaceAll(read(t, "tailrace.service"), "/usr/local/bin/tailrace", rig.Program(t))), 0o644))
	// An unknown setting is only a warning.
	if said := run(t, "", "systemd-analyze", "verify", unit); strings.Contains(said, "tailrace.service") {
		t.Error(said)
	}
}

func freeAddr(t *testing.T) string {
	addr, err := servers.FreeAddr()
	must(t, err)
	return addr
}

func start(t *testing.T, dir, program string, args ...string) *servers.Process {
	cmd := exec.CommandContext(context.Background(), program, args...)
	cmd.Dir = dir
	process, err := servers.StartProcess(cmd)
	must(t, err)
	t.Cleanup(process.Kill)
	return process
}

// A real API server judges the manifests, also by the restricted Pod Security standard. It has no nodes.
func TestManifests(t *testing.T) {
	needsTools(t)
	dir, token, etcd, api := t.TempDir(), rand.Text(), "http://"+freeAddr(t), freeAddr(t)
	host, port, _ := net.SplitHostPort(api)
	must(t, os.WriteFile(filepath.Join(dir, "tokens.csv"), []byte(token+",test,1,system:masters\n"), 0o600))
	run(t, dir, "openssl", "genrsa", "-out", "accounts.key")
	start(t, dir, "etcd", "--listen-client-urls", etcd, "--advertise-client-urls", etcd, "--listen-peer-urls", "http://"+freeAddr(t))
	server := start(t, dir, "kube-apiserver", "--etcd-servers", etcd, "--bind-address", host, "--advertise-address", host, "--secure-port", port,
		"--endpoint-reconciler-type", "none", "--cert-dir", ".", "--token-auth-file", "tokens.csv", "--service-cluster-ip-range", "10.0.0.0/24",
		"--service-account-issuer", "https://"+api, "--service-account-key-file", "accounts.key", "--service-account-signing-key-file", "accounts.key")
	kubectl := func(args ...string) []string {
		return append(args, "--kubeconfig", os.DevNull, "--cache-dir", dir, "--server", "https://"+api, "--token", token, "--certificate-authority", filepath.Join(dir, "apiserver.crt"))
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	must(t, server.Await(ctx, func() error {
		return exec.CommandContext(ctx, "kubectl", kubectl("label", "namespace", "default", "pod-security.kubernetes.io/warn=restricted")...).Run()
	}))
	for _, manifest := range manifests {
		t.Log(run(t, "", "kubectl", kubectl("apply", "--validate=strict", "--warnings-as-errors", "-f", manifest)...))
	}
}

// The archive's program runs the Compose stack's SQL and config, far from the checkout.
func TestRelease(t *testing.T) {
	needsTools(t)
	archives, _ := filepath.Glob("../dist/*-" + runtime.GOOS + "-" + runtime.GOARCH + ".tar.gz")
	if len(archives) != 1 {
		t.Fatalf("run make release first; dist has %q", archives)
	}
	dir, mysql, redis := t.TempDir(), servertest.MySQL(t, servers.MySQLOptions{Flavor: servers.MySQL84}), servertest.Redis(t, servers.RedisOptions{})
	run(t, "", "tar", "-xzf", archives[0], "-C", dir, "--strip-components", "1")
	must(t, mysql.Exec("REVOKE ALL, GRANT OPTION FROM "+servers.ReaderUser))
	must(t, mysql.Exec(strings.Split(strings.TrimSuffix(read(t, "compose/mysql/shop.sql"), ";\n"), ";\n")...))
	local := strings.NewReplacer("mysql:3306", mysql.Addr, "redis://redis:6379/0", redis.URL(), "/var/lib/tailrace", "state\nlisten: "+freeAddr(t))
	must(t, os.WriteFile(filepath.Join(dir, "tailrace.yaml"), []byte(local.Replace(read(t, "compose/config/tailrace.yaml"))), 0o600))
	t.Setenv("MYSQL_PASSWORD", servers.ReaderPassword)
	if version := run(t, dir, "./tailrace", "version"); !strings.HasPrefix(version, "tailrace v") {
		t.Errorf("it calls itself %s", version)
	}
	run(t, dir, "./tailrace", "run", "--once")
	if got := redis.Client().Get(t.Context(), "user:1").Val(); got != `{"id":1,"email":"first@shop.example","name":"First"}` {
		t.Errorf("user:1 is %q", got)
	}
}

// Each shell gets real presses of Tab: for a command, a flag, a file and a rule.
func TestCompletion(t *testing.T) {
	needsTools(t)
	t.Setenv("PATH", filepath.Dir(rig.Program(t))+":"+os.Getenv("PATH"))
	t.Setenv("TERM", "xterm")
	for shell, setup := range map[string]string{
		"bash --norc":      "source <(tailrace completion bash)",
		"zsh -f":           "tailrace completion zsh > _tailrace; fpath+=$PWD; autoload compinit; compinit -u",
		"fish --no-config": "tailrace completion fish | source",
	} {
		t.Run(shell, func(t *testing.T) {
			dir, words := t.TempDir(), strings.Fields(shell)
			t.Setenv("HOME", dir)
			must(t, os.WriteFile(filepath.Join(dir, "staging.yaml"), []byte("rules: [{name: products}]"), 0o600))
			cmd := exec.CommandContext(t.Context(), words[0], words[1:]...)
			cmd.Dir = dir
			keyboard, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: 200, Rows: 50})
			must(t, err)
			defer keyboard.Close()
			go func() { _, _ = io.Copy(io.Discard, keyboard) }()
			// The line is completed, and then made into one that writes itself down.
			_, err = keyboard.WriteString(setup + "\ntailrace backf\t--conf\tstag\tpro\t\x01echo \x05> typed\n")
			must(t, err)
			servertest.Eventually(t, "the completed line", func() error {
				if typed, _ := os.ReadFile(filepath.Join(dir, "typed")); string(typed) != "tailrace backfill --config staging.yaml products\n" {
					return fmt.Errorf("it is %q", typed)
				}
				return nil
			})
		})
	}
}
