package e2e

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/tailrace-cdc/tailrace/internal/servers"
)

const chaosRows = 400

// Every write sets version to its own number. XA has a table to itself, since a prepared
// transaction keeps its locks.
var chaosSchema = []string{
	"CREATE DATABASE chaos", "USE chaos",
	"CREATE TABLE users (id INT PRIMARY KEY, email VARCHAR(40) NOT NULL UNIQUE, name VARCHAR(40), active INT NOT NULL, version INT NOT NULL)",
	`CREATE TABLE orders (id INT PRIMARY KEY, user_id INT NOT NULL, referrer_id INT, note VARCHAR(40), version INT NOT NULL,
		FOREIGN KEY (user_id) REFERENCES users (id) ON DELETE CASCADE ON UPDATE CASCADE,
		FOREIGN KEY (referrer_id) REFERENCES users (id) ON DELETE SET NULL ON UPDATE CASCADE)`,
	"CREATE TABLE items (id INT PRIMARY KEY, label VARCHAR(40), version INT NOT NULL)",
	"CREATE TABLE payments (id INT PRIMARY KEY, version INT NOT NULL)",
}

// chaosWorkload changes rows and tables, one step at a time.
type chaosWorkload struct {
	server *servers.MySQL
	// fragile is held during XA and DDL statements, in the midst of which a crash
	// can leave a server's own log at odds with its tables.
	fragile sync.Mutex

	mu     sync.Mutex
	random *rand.Rand
	// conn is nil after a failure.
	conn            *client.Conn
	version, schema int
	// prepared is the version of the XA transaction that may be open, or 0.
	prepared int
}

func newChaosWorkload(t *testing.T, server *servers.MySQL, seed uint64) *chaosWorkload {
	w := &chaosWorkload{server: server, random: rand.New(rand.NewPCG(seed, 0)), version: 1}
	t.Cleanup(w.disconnect)
	err := server.Exec(slices.Concat(chaosSchema, []string{
		w.fill("users (id, email, name, active, version)", "(%d, 'u%[1]d@shop', 'first', 1, %d)"),
		w.fill("orders (id, user_id, version)", "(%d, %[1]d, %d)"),
		w.fillItems("items"),
	})...)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func (w *chaosWorkload) connect() (err error) {
	if w.conn == nil {
		if w.conn, err = w.server.Connect(); err == nil {
			err = w.conn.UseDB("chaos")
		}
	}
	return err
}

// disconnect also rolls back, and drops the session's settings.
func (w *chaosWorkload) disconnect() {
	if w.conn != nil {
		w.conn.Close()
		w.conn = nil
	}
}

func (w *chaosWorkload) exec(statements ...string) error {
	for _, statement := range statements {
		if _, err := w.conn.Execute(statement); err != nil {
			return fmt.Errorf("%.200s: %w", statement, err)
		}
	}
	return nil
}

// column returns one column of a query's result.
func (w *chaosWorkload) column(query string, index int) (values []string, err error) {
	result, err := w.conn.Execute(query)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	for _, row := range result.Values {
		values = append(values, string(row[index].AsString()))
	}
	return values, nil
}

// connected runs work between steps.
func (w *chaosWorkload) connected(work func() error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	err := w.connect()
	if err == nil {
		err = work()
	}
	if err != nil {
		w.disconnect()
	}
	return err
}

// step makes one change. It fails only if the server finds fault with the workload itself.
func (w *chaosWorkload) step(context.Context) error {
	err := w.connected(func() error {
		w.version++
		switch n := w.random.IntN(1000); {
		case n < 6:
			return w.changeSchema()
		case n < 30:
			return w.advanceXA()
		case n < 38:
			return w.exec("SET binlog_row_image = MINIMAL", w.write(), "SET binlog_row_image = FULL")
		case n < 90:
			return w.exec("BEGIN", w.write(), w.write(), "ROLLBACK")
		case n < 120:
			return w.swapEmails()
		case n < 250:
			return w.exec("BEGIN", w.write(), w.write(), w.write(), "COMMIT")
		default:
			return w.exec(w.write())
		}
	})
	expected := []uint16{mysql.ER_DUP_ENTRY, mysql.ER_XAER_NOTA}
	if refusal, ok := errors.AsType[*mysql.MyError](err); ok && !slices.Contains(expected, refusal.Code) {
		return err
	}
	return nil
}

// snapshot returns what a sink should hold now.
func (w *chaosWorkload) snapshot() (*chaosSnapshot, error) {
	s := &chaosSnapshot{entries: chaosEntries{}}
	err := w.connected(func() error {
		if s.version, s.schema = w.version, w.schema; w.prepared != 0 {
			s.version = w.prepared - 1
		}
		for _, rule := range chaosRules {
			if err := rule.addEntries(w.conn, s.entries); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}
