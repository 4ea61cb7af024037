package main

import (
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/client"
	"github.com/tailrace-cdc/tailrace/internal/servers"
	"github.com/tailrace-cdc/tailrace/internal/servers/servertest"
)

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestRecipes(t *testing.T) {
	program, example := servertest.Build(t, "cmd/tailrace"), servertest.Build(t, "examples/cache")
	mysql, redis := servertest.MySQL(t, servers.MySQLOptions{Flavor: servers.MySQL84}), servertest.Redis(t, servers.RedisOptions{})
	listen, err := servers.FreeAddr()
	if err != nil {
		t.Fatal(err)
	}
	for name, value := range map[string]string{
		"MYSQL_URL": mysql.URL(), "MYSQL_PASSWORD": servers.ReaderPassword, "REDIS_URL": redis.URL(), "STATE": t.TempDir(), "LISTEN": listen,
		"BLOG_DSN": url.UserPassword(servers.ReaderUser, servers.ReaderPassword).String() + "@" + mysql.Addr + "/blog",
	} {
		t.Setenv(name, value)
	}
	statements := strings.Split(strings.TrimSpace(read(t, "blog.sql")), ";\n")
	if err := mysql.Exec(append(statements, "GRANT INSERT, UPDATE, DELETE ON blog.* TO "+servers.ReaderUser)...); err != nil {
		t.Fatal(err)
	}
	run := func(program string, args ...string) string {
		output, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
		if err != nil {
			t.Fatalf("%s %s: %v\n%s", program, args, err, output)
		}
		return string(output)
	}

	run(program, "check")
	tailrace, err := servers.StartProcess(exec.Command(program, "run"))
	if err != nil {
		t.Fatal(err)
	}
	defer tailrace.Kill()
	servertest.Eventually(t, "Tailrace", func() error { return client.API{URL: "http://" + listen}.Wait(t.Context()) })
	if output := run(example); !strings.Contains(read(t, "README.md"), "```text\n"+output+"```") {
		t.Errorf("the README has other output than this:\n%s", output)
	}
	run(program, "verify")
}

func TestPageQuotesTheExample(t *testing.T) {
	blocks := regexp.MustCompile("(?s)```(?:go\n|yaml\nrules:\n)(.*?)```").FindAllStringSubmatch(read(t, "../../docs/recipes.md"), -1)
	if len(blocks) == 0 {
		t.Error("the page has no code")
	}
	for _, block := range blocks {
		if !strings.Contains(read(t, "recipes.go")+read(t, "tailrace.yaml"), block[1]) {
			t.Errorf("the example does not have:\n%s", block[1])
		}
	}
}
