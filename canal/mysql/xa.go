package mysql

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tailrace-cdc/tailrace/canal/mysql/binlog"
	"github.com/tailrace-cdc/tailrace/internal/mysql/schema"
	"github.com/tailrace-cdc/tailrace/internal/row"
)

// maxPreparedBytes is the largest XA transaction that a checkpoint holds whole.
const maxPreparedBytes = 1 << 20

// prepared is an XA transaction whose rows are in the log, and whose fate is not yet.
type prepared struct {
	// Events is empty if the transaction is Large, and is held only by the session that read it.
	Events   [][]byte        `json:"events,omitempty"`
	Large    bool            `json:"large,omitempty"`
	Tables   []row.TableName `json:"tables,omitempty"`
	Unlogged []unlogged      `json:"unlogged,omitempty"`
}

// prepare sets the transaction aside, and ends it as if it had been empty.
func (s *stream) prepare(e *binlog.Event) error {
	id, onePhase, err := e.XAPrepare()
	if err != nil {
		return err
	}
	if txn := &s.txn; !onePhase {
		p := &prepared{Large: txn.spool.Size() > maxPreparedBytes || !txn.spool.InMemory(), Tables: slices.Clone(txn.tables), Unlogged: txn.unlogged}
		if p.Large {
			s.held[id], txn.spool = txn.spool, &binlog.Spool{}
		} else {
			p.Events = txn.spool.Records()
		}
		txn.spool.Truncate(0)
		txn.unlogged = nil
		s.setPrepared(id, p)
	}
	return s.commit(e)
}

// setPrepared copies the map, which marks share.
func (s *stream) setPrepared(id string, p *prepared) {
	all := map[string]*prepared{}
	maps.Copy(all, s.at.prepared)
	if all[id] = p; p == nil {
		delete(all, id)
	}
	s.at.prepared = all
}

// settle makes the current transaction the one that an XA COMMIT commits, or forgets
// the one that an XA ROLLBACK ends.
func (s *stream) settle(statement *schema.Statement) {
	txn, id := &s.txn, statement.Name
	p, spool := s.at.prepared[id], s.held[id]
	s.setPrepared(id, nil)
	delete(s.held, id)
	switch {
	case statement.Kind == schema.XARollback:
		if spool != nil {
			spool.Truncate(0)
		}
	case statement.OnePhase:
	case p == nil:
		txn.unlogged = []unlogged{{Reason: "an XA transaction that was prepared before Tailrace began was committed"}}
	case p.Large && spool == nil:
		txn.unlogged = append(slices.Clone(p.Unlogged), unlogged{Reason: "a large XA transaction was committed across a restart", Tables: p.Tables})
	default:
		txn.spool, txn.unlogged = cmp.Or(spool, binlog.SpoolOf(p.Events)), p.Unlogged
	}
}
