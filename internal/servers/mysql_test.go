package servers_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/google/go-cmp/cmp"

	"github.com/tailrace-cdc/tailrace/internal/servers"
	"github.com/tailrace-cdc/tailrace/internal/servers/servertest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestMySQLKeepsItsDataAcrossACrash(t *testing.T) {
	for _, flavor := range servertest.Flavors() {
		t.Run(string(flavor), func(t *testing.T) {
			server := servertest.MySQL(t, servers.MySQLOptions{Flavor: flavor})
			must(t, server.Exec("CREATE DATABASE d", "CREATE TABLE d.t (a TEXT, b DOUBLE, c INT)",
				"INSERT INTO d.t VALUES ('🌊', 1e30, NULL)"))
			server.Kill()
			must(t, server.Restart(t.Context()))

			reader, err := client.Connect(server.Addr, servers.ReaderUser, servers.ReaderPassword, "")
			must(t, err)
			defer reader.Close()
			if _, err := reader.Execute("DELETE FROM d.t"); err == nil {
				t.Error("the reader may write")
			}
			got := servertest.Rows(t, servertest.Connect(t, server), "SELECT *, @@binlog_format FROM d.t")
			if diff := cmp.Diff([][]string{{"🌊", "1e30", servertest.Null, "ROW"}}, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestReplicaCatchesUpAndIsPromoted(t *testing.T) {
	for _, flavor := range servertest.Flavors() {
		for _, gtid := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/gtid=%t", flavor, gtid), func(t *testing.T) {
				opts := servers.MySQLOptions{Flavor: flavor, GTID: gtid}
				primary, replica := servertest.MySQL(t, opts), servertest.MySQL(t, opts)
				must(t, primary.Exec("CREATE DATABASE d", "CREATE TABLE d.t (id INT PRIMARY KEY)"))
				must(t, replica.ReplicateFrom(primary))
				servertest.Eventually(t, "the table", func() error { return replica.Exec("SELECT * FROM d.t") })

				primary.Kill()
				must(t, replica.Promote())
				must(t, replica.Exec("INSERT INTO d.t VALUES (1)"))
			})
		}
	}
}

func TestMySQLProvesItselfOverTLS(t *testing.T) {
	for _, flavor := range servertest.Flavors() {
		t.Run(string(flavor), func(t *testing.T) {
			if flavor == servers.MySQL57 {
				t.Skip("conda-forge builds 5.7 with yaSSL, which predates TLS 1.2")
			}
			server := servertest.MySQL(t, servers.MySQLOptions{Flavor: flavor, TLS: true})
			ca, err := os.ReadFile(server.CAFile)
			must(t, err)
			conn, err := client.Connect(server.Addr, servers.ReaderUser, servers.ReaderPassword, "", func(c *client.Conn) error {
				c.SetTLSConfig(client.NewClientTLSConfig(ca, nil, nil, false, "127.0.0.1"))
				return nil
			})
			must(t, err)
			defer conn.Close()
			if cipher := servertest.Rows(t, conn, "SHOW STATUS LIKE 'Ssl_cipher'")[0][1]; cipher == "" {
				t.Error("the connection is not encrypted")
			}
		})
	}
}

func TestAFailedStartQuotesTheLog(t *testing.T) {
	_, err := servers.StartMySQL(t.Context(), servers.MySQLOptions{Args: []string{"--no-such-option"}})
	if err == nil || !strings.Contains(err.Error(), "no-such-option") {
		t.Errorf("got %v, want the server's complaint", err)
	}
}
