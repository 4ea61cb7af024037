package servers

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
)

var mysql5Terms = strings.NewReplacer(
	"REPLICATION SOURCE", "MASTER", "SOURCE_", "MASTER_", "Source_", "Master_", "REPLICA", "SLAVE", "Replica_", "Slave_",
)

// inDialect rewrites MySQL 8's replication terms for the servers that lack them.
func (m *MySQL) inDialect(text string) string {
	if m.predatesMySQL8() {
		return mysql5Terms.Replace(text)
	}
	return text
}

// ReplicateFrom makes m a replica of primary: by GTID if both were started with
// GTIDs, else by position, from the start of the primary's log. It returns once
// the replica has connected.
func (m *MySQL) ReplicateFrom(primary *MySQL) error {
	change := fmt.Sprintf("CHANGE REPLICATION SOURCE TO SOURCE_HOST = '%s', SOURCE_PORT = %d, SOURCE_USER = '%s', SOURCE_PASSWORD = %s, SOURCE_CONNECT_RETRY = 1",
		primary.addr.Addr(), primary.addr.Port(), ReaderUser, quote(ReaderPassword))
	if !m.predatesMySQL8() {
		change += ", GET_SOURCE_PUBLIC_KEY = 1"
	}
	switch byGTID := m.gtid && primary.gtid; {
	case byGTID && m.Flavor == MariaDB:
		change += ", MASTER_USE_GTID = current_pos"
	case byGTID:
		change += ", SOURCE_AUTO_POSITION = 1"
	case m.Flavor == MariaDB:
		change += ", MASTER_USE_GTID = no"
	}
	if err := m.Exec(m.inDialect("STOP REPLICA"), m.inDialect(change), m.inDialect("START REPLICA")); err != nil {
		return err
	}
	return m.awaitReplica(func(status replicaStatus) error {
		if status("Replica_IO_Running") != "Yes" {
			return fmt.Errorf("not connected: %s", status("Last_IO_Error"))
		}
		return nil
	})
}

// Promote makes a replica a primary, once it has applied all that it received.
func (m *MySQL) Promote() error {
	if err := m.Exec(m.inDialect("STOP REPLICA IO_THREAD")); err != nil {
		return err
	}
	err := m.awaitReplica(func(status replicaStatus) error {
		if state := status("Replica_SQL_Running_State"); !strings.Contains(state, "has read all relay log") {
			return fmt.Errorf("still applying: %s %s", state, status("Last_SQL_Error"))
		}
		return nil
	})
	if err != nil {
		return err
	}
	return m.Exec(m.inDialect("STOP REPLICA"), m.inDialect("RESET REPLICA ALL"), "SET GLOBAL read_only = OFF")
}

// replicaStatus looks up a column of SHOW REPLICA STATUS by its MySQL 8 name.
type replicaStatus func(column string) string

func (m *MySQL) awaitReplica(check func(replicaStatus) error) error {
	conn, err := m.Connect()
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()

	var result *mysql.Result
	status := func(column string) string {
		value, _ := result.GetStringByName(0, m.inDialect(column)) // a missing column fails the check
		return value
	}
	return Poll(ctx, func() error {
		if result, err = conn.Execute(m.inDialect("SHOW REPLICA STATUS")); err != nil {
			return err
		}
		if result.RowNumber() == 0 {
			return errors.New("not a replica")
		}
		return check(status)
	})
}
