package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/tailrace-cdc/tailrace/internal/servers"
)

const (
	sqlPrompt = "mysql>"
	sqlCause  = "it was sent to MySQL"

	shownRows = 20
)

// play says how to reach the servers, and runs the SQL typed at input until it
// ends. The prompt is there because a MySQL client may not be installed.
func play(input io.Reader) func(context.Context, *shop) error {
	return func(ctx context.Context, s *shop) error {
		if err := s.showConnections(ctx); err != nil {
			return err
		}
		s.heading("Or type SQL here, a statement a line. Ctrl-C stops everything.")
		s.say(dim, "Try: UPDATE products SET price = price * 2")
		lines := readLines(input)
		for {
			s.prompt(sqlPrompt)
			select {
			case <-ctx.Done():
				return nil
			case line, open := <-lines:
				if !open {
					// With no input, as in the background, stay up for other clients.
					<-ctx.Done()
					return nil
				}
				if err := s.runTyped(ctx, line); err != nil {
					s.say(red, "%v", err)
				}
			}
		}
	}
}

func (s *shop) showConnections(ctx context.Context) error {
	host, port, err := net.SplitHostPort(s.mysql.Addr)
	if err != nil {
		return err
	}
	cli, err := servers.RedisProgram(ctx, "redis-cli")
	if err != nil {
		return err
	}
	s.heading("Connect from another terminal")
	s.typed("$", fmt.Sprintf("mysql -h %s -P %s -u root shop", host, port))
	s.typed("$", fmt.Sprintf("%s -u %s GET user:1", cli, s.redis.URL()))
	s.typed("$", fmt.Sprintf("%s status -c %s", s.tailrace.binary, s.tailrace.config))
	s.typed("$", "tail -f "+s.tailrace.logFile())
	return nil
}

func readLines(input io.Reader) <-chan string {
	lines := make(chan string)
	go func() {
		defer close(lines)
		for scanner := bufio.NewScanner(input); scanner.Scan(); {
			lines <- scanner.Text()
		}
	}()
	return lines
}

func (s *shop) runTyped(ctx context.Context, statement string) error {
	if strings.TrimSpace(statement) == "" {
		return nil
	}
	return s.showEffect(ctx, sqlCause, func() error {
		result, err := s.conn.Execute(statement)
		if err == nil && result.HasResultset() {
			s.showRows(result.Resultset)
		}
		return err
	})
}

func (s *shop) showRows(rows *mysql.Resultset) {
	for _, row := range rows.Values[:min(len(rows.Values), shownRows)] {
		pairs := make([]string, len(row))
		for i, value := range row {
			pairs[i] = fmt.Sprintf("%s=%s", rows.Fields[i].Name, value.String())
		}
		s.say(plain, "%s", strings.Join(pairs, "  "))
	}
	s.showRest(len(rows.Values) - shownRows)
}
