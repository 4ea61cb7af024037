package e2e

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/tailrace-cdc/tailrace/internal/servers/servertest"
)

// The directives that act on the source's servers.
func init() {
	maps.Copy(caseDirectives, map[string]func(*casePlay, string) error{
		"sql":           (*casePlay).execute,
		"repeat":        (*casePlay).repeat,
		"background":    (*casePlay).executeInBackground,
		"true":          (*casePlay).expectTrue,
		"always":        (*casePlay).expectAlways,
		"session":       func(p *casePlay, name string) error { p.session = name; return nil },
		"remember":      always((*casePlay).remember),
		"purge-log":     always((*casePlay).purgeLog),
		"reset-log":     (*casePlay).resetLog,
		"restart-mysql": (*casePlay).restartMySQL,
		"standby":       (*casePlay).addStandby,
		"promote":       (*casePlay).promote,
		"failover":      always((*casePlay).failOver),
	})
}

// connection returns the current session, which is on the primary unless it is named for another server.
func (p *casePlay) connection() *client.Conn {
	if p.sessions[p.session] == nil {
		server, database := p.source.primary, "shop"
		switch p.session {
		case "followed":
			server = p.source.followed
			p.source.catchUp(p.t, server)
		case "standby":
			server = p.source.standby
		case "target", "target-reader":
			server, database = p.targetServer(), p.variables["$A"]
		}
		p.sessions[p.session] = servertest.Connect(p.t, server)
		p.must(p.sessions[p.session].UseDB(database))
	}
	return p.sessions[p.session]
}

func (p *casePlay) execute(statement string) error {
	_, err := p.connection().Execute(statement)
	return err
}

func (p *casePlay) repeat(arg string) error {
	count, statement, _ := strings.Cut(arg, " ")
	for range p.number(count) {
		if err := p.execute(statement); err != nil {
			return err
		}
	}
	return nil
}

func (p *casePlay) executeInBackground(statement string) error {
	primary := p.source.primary
	p.background.Go(func() error { return primary.Exec("USE shop", statement) })
	return nil
}

func (p *casePlay) expectTrue(query string) error {
	if rows := servertest.Rows(p.t, p.connection(), query); len(rows) != 1 || rows[0][0] != "1" {
		return fmt.Errorf("the query gives %v", rows)
	}
	return nil
}

// expectAlways repeats a query until the case's last wait is over. The session is its own from then on.
func (p *casePlay) expectAlways(query string) error {
	conn := p.connection()
	delete(p.sessions, p.session)
	p.background.Go(func() error {
		for !p.settled.Load() && p.t.Context().Err() == nil {
			if result, err := conn.Execute(query); err != nil || result.Values[0][0].AsInt64() != 1 {
				return errors.Join(err, fmt.Errorf("for a moment this did not hold: %s", query))
			}
		}
		return nil
	})
	return nil
}

// remember sets the variables that name the end of the primary's log.
func (p *casePlay) remember() {
	end := endOfLog(p.t, p.source.primary)
	p.variables["$FILE"], p.variables["$POS"], p.variables["$GTIDS"] = end.file, end.pos, end.gtids
	if p.script.mentions("$TIME") {
		// The log's times are whole seconds, so only the next one parts before from after.
		// A server's clock may be a coarse one, which lags by a tick.
		next := time.Now().Truncate(time.Second).Add(time.Second)
		time.Sleep(time.Until(next) + 20*time.Millisecond)
		p.variables["$TIME"] = next.Format(time.RFC3339)
	}
}

// purgeLog starts a new log file and deletes all others. A running Tailrace first gets to the new one.
func (p *casePlay) purgeLog() {
	server := p.source.followed
	p.source.catchUp(p.t, server)
	p.must(server.Exec("FLUSH LOCAL BINARY LOGS"))
	if p.instance.Process() != nil {
		p.instance.Wait()
	}
	purge := fmt.Sprintf("PURGE BINARY LOGS TO '%s'", endOfLog(p.t, server).file)
	servertest.Eventually(p.t, "the purge", func() error {
		p.must(server.Exec(purge))
		if len(askServer(p.t, server, "SHOW BINARY LOGS")) > 1 {
			return errors.New("a file is still in use")
		}
		return nil
	})
}

func (p *casePlay) resetLog(string) error {
	if hasMySQL84Terms(p.source.followed) {
		return p.source.followed.Exec("RESET BINARY LOGS AND GTIDS")
	}
	return p.source.followed.Exec("RESET MASTER")
}

func (p *casePlay) restartMySQL(how string) error {
	if how == "killed" {
		p.source.followed.Kill()
	}
	clear(p.sessions)
	return p.source.followed.Restart(p.t.Context())
}

func (p *casePlay) addStandby(string) (err error) {
	if p.source.standby, err = p.source.startReplica(p.t.Context()); err == nil {
		p.variables["$STANDBY"] = p.source.standby.Addr
	}
	return err
}

// promote parts the standby from the primary, once it has all that is logged so far.
func (p *casePlay) promote(string) error {
	p.source.catchUp(p.t, p.source.standby)
	return p.source.standby.Promote()
}

// failOver kills the primary, and makes its address and the script's SQL lead to the standby.
func (p *casePlay) failOver() {
	s := p.source
	s.primary.Kill()
	s.primary, s.followed = s.standby, s.standby
	clear(p.sessions)
	p.links["source"][0].front.Retarget(s.standby.Addr)
}
