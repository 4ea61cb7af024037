package config_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/config"
)

// resolve returns the endpoint of a source with the given lines, which start at line 2, column 3.
func resolve(t *testing.T, lines ...string) (config.Endpoint, error) {
	t.Helper()
	c, err := config.Load(write(t, strings.Replace(sample, "url: mysql://tailrace@db", strings.Join(lines, "\n  "), 1)))
	if err != nil {
		return config.Endpoint{}, err
	}
	var connection config.Connection
	if err := c.Source.Decode(&connection); err != nil {
		return config.Endpoint{}, err
	}
	return connection.Resolve(config.Scheme{Name: "db", DefaultPort: 1}, config.Scheme{Name: "dbs", DefaultPort: 2, TLS: true})
}

func TestURLs(t *testing.T) {
	for url, want := range map[string]config.Endpoint{
		"db://host":              {Addr: "host:1"},
		"DB://me@host:7/shop/":   {Addr: "host:7", User: "me", Path: "shop"},
		"db://[::1]":             {Addr: "[::1]:1"},
		"db://:secret@host":      {Addr: "host:1", Password: "secret"},
		"db://me:a%40b@host":     {Addr: "host:1", User: "me", Password: "a@b"},
		"db://me:p@s#s/w?:$@h/0": {Addr: "h:1", User: "me", Password: "p@s#s/w?:$", Path: "0"},
	} {
		if got, err := resolve(t, "url: "+url); got != want || err != nil {
			t.Errorf("%s = %#v, %v; want %#v", url, got, err, want)
		}
	}
	for url, want := range map[string]string{
		"host:1":             "url must look like db://",
		"http://host":        "url must look like db://",
		"db://":              "no valid host",
		"db://host:99999":    "no valid host",
		"db://me@tcp(h:1)/a": "no valid host",
		"db://host?tls=true": "no ?options",
		"db://me:100%@host":  "write %25",
	} {
		_, err := resolve(t, "url: "+url)
		wantErrors(t, err, "2:8: "+want)
	}
}

func TestAPasswordMayHoldAnyCharacter(t *testing.T) {
	password := " é😀\t\n${HOME}%41"
	for c := ' '; c <= '~'; c++ {
		password += string(c)
	}
	t.Setenv("PASSWORD", password)
	file := filepath.Join(t.TempDir(), "password")
	if err := os.WriteFile(file, []byte(password+"\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, lines := range [][]string{
		{"url: db://me:${PASSWORD}@host"},
		{"url: db://other:overridden@host", "user: me", "password: ${PASSWORD}"},
		{"url: db://me@host", "password_file: " + file},
	} {
		want := config.Endpoint{Addr: "host:1", User: "me", Password: config.Secret(password)}
		if got, err := resolve(t, lines...); got != want || err != nil {
			t.Errorf("%q = %#v, %v", lines, got, err)
		}
	}
}

func TestTLSIsOnByFieldOrScheme(t *testing.T) {
	for serverName, lines := range map[string][]string{
		"a": {"url: dbs://a"},
		"b": {"url: db://b", "tls: {}"},
		"c": {"url: db://b", "tls: {server_name: c}"},
	} {
		if got, err := resolve(t, lines...); err != nil || got.TLS.ServerName != serverName || got.TLS.InsecureSkipVerify {
			t.Errorf("%q = %+v, %v", lines, got.TLS, err)
		}
	}
}

func TestConnectionMistakes(t *testing.T) {
	for line, want := range map[string]string{
		"tls: {ca: absent.pem}":    "3:13: cannot read tls.ca",
		"tls: {ca: tailrace.yaml}": "3:13: holds no certificate",
		"tls: {cert: a.pem}":       "3:15: give both",
		"tls: true":                "3:8: write tls: {}",
		"password_file: absent":    "3:18: cannot read password_file",
		"password: #abc":           "3:12: put it in quotes",
	} {
		_, err := resolve(t, "url: db://host", line)
		wantErrors(t, err, want)
	}
}

func TestNoErrorRepeatsASecret(t *testing.T) {
	const url = "url: db://host"
	for _, lines := range [][]string{
		{"url: http://me:hunter2@host"},
		{"url: me:hunter2@tcp(host)/"},
		{"url: db://me:hunter2"},
		{"url: db://me:hunter2%@host"},
		{"url: db://me:hunter2@host:port"},
		{"url: db://host?password=hunter2"},
		{"url: {db://me:hunter2@host}"},
		{"url: db://me:a${hunter2}@host", "password: *a"},
		{url, "password: *hunter2"},
		{url, "password: &hunter2"},
		{url, "password: !hunter2"},
		{url, "password: @hunter2"},
		{url, "password: {hunter2}"},
		{url, "password: [hunter2]"},
		{url, "password: 'hunter2"},
		{url, "password: hunter2: b"},
		{url, "password: a${hunter2}"},
		{url, "password:hunter2"},
		{url, "pasword: hunter2"},
		{url, "<<: {password: a,hunter2}"},
		{url, "<<: {password:hunter2}"},
		{url, "password: hunter2", "password_file: a"},
		{url, "tls: {cert: a, key: '-----BEGIN hunter2'}"},
	} {
		_, err := resolve(t, lines...)
		if _, located := errors.AsType[config.Errors](err); !located || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gave: %v", lines, err)
		}
	}
}

func TestSecretsDoNotPrint(t *testing.T) {
	endpoint := config.Endpoint{Password: "hunter2"}
	encoded, _ := json.Marshal(endpoint.Password)
	if shown := fmt.Sprintf("%v %+v %q %s", endpoint, endpoint, endpoint.Password, encoded); strings.Contains(shown, "hunter2") {
		t.Error(shown)
	}
}
