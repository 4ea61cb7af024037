package e2e

import (
	"context"
	"fmt"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/servers"
	"github.com/tailrace-cdc/tailrace/internal/servers/servertest"
)

// sourceMode is how the server that Tailrace reads is set up.
type sourceMode string

const (
	byFile     sourceMode = "file"
	byGTID     sourceMode = "gtid"
	viaReplica sourceMode = "replica" // with GTIDs
)

// modesOf lists a flavor's modes, the one that it is installed with first.
func modesOf(flavor servers.Flavor) []sourceMode {
	switch flavor {
	case servers.MariaDB:
		return []sourceMode{byGTID, viaReplica}
	case servers.MySQL9:
		return []sourceMode{byGTID, byFile, viaReplica}
	default:
		return []sourceMode{byFile, byGTID, viaReplica}
	}
}

type sourceSetting struct {
	flavor servers.Flavor
	mode   sourceMode
}

// caseSource is the servers of a case. Its SQL goes to primary, and Tailrace reads
// followed, which is the same server unless it is a replica.
type caseSource struct {
	primary, followed, standby *servers.MySQL
	options                    servers.MySQLOptions
	started                    []*servers.MySQL
}

// numbersTable holds 1 to 10,000, for cases to make rows from.
var numbersTable = []string{
	"CREATE DATABASE util",
	"CREATE TABLE util.digits (d INT PRIMARY KEY)",
	"INSERT INTO util.digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)",
	"CREATE TABLE util.numbers (n INT PRIMARY KEY)",
	"INSERT INTO util.numbers SELECT 1 + a.d + 10 * b.d + 100 * c.d + 1000 * e.d FROM util.digits a, util.digits b, util.digits c, util.digits e",
}

func (s *caseSource) start(ctx context.Context, setting sourceSetting, flags []string) (err error) {
	if setting.mode == byFile {
		flags = append([]string{"--gtid-mode=OFF", "--enforce-gtid-consistency=OFF"}, flags...)
	}
	s.options = servers.MySQLOptions{Flavor: setting.flavor, GTID: setting.mode != byFile, Args: flags}
	if s.primary, err = s.startServer(ctx); err != nil {
		return err
	}
	if s.followed = s.primary; setting.mode == viaReplica {
		if s.followed, err = s.startReplica(ctx); err != nil {
			return err
		}
	}
	return s.primary.Exec(numbersTable...)
}

func (s *caseSource) startServer(ctx context.Context) (*servers.MySQL, error) {
	server, err := servers.StartMySQL(ctx, s.options)
	if err == nil {
		s.started = append(s.started, server)
	}
	return server, err
}

func (s *caseSource) startReplica(ctx context.Context) (*servers.MySQL, error) {
	replica, err := s.startServer(ctx)
	if err != nil {
		return nil, err
	}
	return replica, replica.ReplicateFrom(s.primary)
}

func (s *caseSource) close() {
	for _, server := range s.started {
		server.Close()
	}
}

// logEnd is where a server's log ends.
type logEnd struct{ file, pos, gtids string }

func endOfLog(t *testing.T, server *servers.MySQL) logEnd {
	status, gtids := "SHOW MASTER STATUS", "SELECT REPLACE(@@GLOBAL.gtid_executed, '\\n', '')"
	if hasMySQL84Terms(server) {
		status = "SHOW BINARY LOG STATUS"
	} else if server.Flavor == servers.MariaDB {
		gtids = "SELECT @@gtid_binlog_pos"
	}
	place := askServer(t, server, status)[0]
	return logEnd{place[0], place[1], askServer(t, server, gtids)[0][0]}
}

func hasMySQL84Terms(server *servers.MySQL) bool {
	return server.Flavor == servers.MySQL84 || server.Flavor == servers.MySQL9
}

func askServer(t *testing.T, server *servers.MySQL, query string) [][]string {
	conn, err := server.Connect()
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	return servertest.Rows(t, conn, query)
}

// catchUp returns once a replica has applied all that the primary has logged.
func (s *caseSource) catchUp(t *testing.T, replica *servers.MySQL) {
	if replica == s.primary {
		return
	}
	end := endOfLog(t, s.primary)
	query := fmt.Sprintf("SELECT MASTER_POS_WAIT('%s', %s, 60) >= 0", end.file, end.pos)
	if s.options.GTID && replica.Flavor != servers.MariaDB {
		query = fmt.Sprintf("SELECT WAIT_FOR_EXECUTED_GTID_SET('%s', 60) = 0", end.gtids)
	}
	if askServer(t, replica, query)[0][0] != "1" {
		t.Fatalf("the replica has not reached %v:\n%s", end, replica.LogTail())
	}
}

// reusedSource is servers that one case after another plays on.
type reusedSource struct {
	setting sourceSetting
	source  *caseSource // nil until a case needs it
}

// lend returns servers with an empty database shop, until the case ends.
func (r *reusedSource) lend(t *testing.T, script *caseScript) *caseSource {
	source := r.source
	if source == nil || script.needsOwnServers() {
		source = &caseSource{}
		if script.needsOwnServers() {
			t.Cleanup(source.close)
		} else {
			r.source = source
		}
	}
	t.Cleanup(func() {
		if t.Failed() && source == r.source {
			r.close() // there is no telling what the case left behind
		}
	})
	if source.primary == nil {
		if err := source.start(t.Context(), r.setting, script.headers["flags"]); err != nil {
			t.Fatal(err)
		}
	}
	var statements []string
	for _, database := range askServer(t, source.primary, "SHOW DATABASES LIKE 'shop%'") {
		statements = append(statements, "DROP DATABASE "+database[0])
	}
	if err := source.primary.Exec(append(statements, "CREATE DATABASE shop")...); err != nil {
		t.Fatal(err)
	}
	return source
}

func (r *reusedSource) close() {
	if r.source != nil {
		r.source.close()
		r.source = nil
	}
}
