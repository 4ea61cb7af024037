package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/servers"
)

const startTimeout = time.Minute

// tailrace drives the program through its command line, as a user would.
type tailrace struct {
	binary, config, listen string
	process                *servers.Process
}

func (t *tailrace) logFile() string { return filepath.Join(filepath.Dir(t.config), "tailrace.log") }

// start launches `tailrace run` and returns once it is ready.
func (t *tailrace) start(ctx context.Context) error {
	log, err := os.Create(t.logFile())
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(t.binary, "run", "-c", t.config)
	cmd.Stdout, cmd.Stderr = log, log
	if t.process, err = servers.StartProcess(cmd); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if err := t.process.Await(ctx, func() error { return t.ready(ctx) }); err != nil {
		t.process.Kill()
		logged, errLog := os.ReadFile(t.logFile())
		return errors.Join(fmt.Errorf("%w\n%s", err, logged), errLog)
	}
	return nil
}

func (t *tailrace) ready(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+t.listen+"/readyz", nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return nil
}

// command runs one of the other commands and returns what it printed.
func (t *tailrace) command(ctx context.Context, name string) (string, error) {
	output, err := exec.CommandContext(ctx, t.binary, name, "-c", t.config).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("tailrace %s: %w\n%s", name, err, output)
	}
	return string(output), nil
}
