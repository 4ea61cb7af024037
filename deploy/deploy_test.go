// Package deploy checks the ways of running Tailrace that this folder has.
package deploy

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"github.com/tailrace-cdc/tailrace/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

// run returns all that a program prints, and fails the test if the program does.
func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}

var manifests = []string{"kubernetes/sidecar.yaml", "kubernetes/replicated.yaml"}

// configIn returns the config in a manifest's ConfigMap.
func configIn(t *testing.T, manifest string) string {
	for documents := yaml.NewDecoder(strings.NewReader(read(t, manifest))); ; {
		var object struct{ Data map[string]string }
		must(t, documents.Decode(&object))
		if text := object.Data["tailrace.yaml"]; text != "" {
			return text
		}
	}
}

func TestConfigsAreValid(t *testing.T) {
	t.Setenv("MYSQL_PASSWORD", "x")
	t.Setenv("ADMIN_TOKEN", "x")
	run(t, "compose/config", rig.Program(t), "check", "--offline")
	for _, manifest := range manifests {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, "mysql-password"), []byte("x"), 0o600))
		must(t, os.WriteFile(filepath.Join(dir, "tailrace.yaml"), []byte(strings.ReplaceAll(configIn(t, manifest), "/etc/tailrace-secrets", dir)), 0o600))
		run(t, dir, rig.Program(t), "check", "--offline")
	}
}
