package lane

import (
	"time"

	"github.com/tailrace-cdc/tailrace/canal/source"
	"github.com/tailrace-cdc/tailrace/internal/backoff"
)

// stepsPerSecond is how many batches a lane with a MaxRate spreads each second's rows over.
const stepsPerSecond = 20

// stride returns how many rows to handle at once, or 0 for as many as come.
func (l *Lane) stride() int { return (l.MaxRate + stepsPerSecond - 1) / stepsPerSecond }

// inStrides hands on a batch of the log in pieces that are no larger than the stride.
func (l *Lane) inStrides(b source.Batch, deliver func(source.Batch) error) error {
	for n := l.stride(); n > 0 && len(b.Changes)+len(b.Entries) > n; {
		piece := source.Batch{Mark: b.Mark, Split: true, Bytes: b.Bytes * n / (len(b.Changes) + len(b.Entries))}
		if b.Bytes -= piece.Bytes; len(b.Changes) > 0 {
			piece.Changes, b.Changes = b.Changes[:n], b.Changes[n:]
		} else {
			piece.Entries, b.Entries, piece.Definitions, b.Definitions = b.Entries[:n], b.Entries[n:], b.Definitions, nil
		}
		if err := deliver(piece); err != nil {
			return err
		}
	}
	return deliver(b)
}

// pace waits until the rows that have been sent are no longer ahead of the rate. Only the writer calls it.
func (a *attempt) pace(rows int) error {
	if a.MaxRate == 0 || rows == 0 {
		return nil
	}
	if err := backoff.Sleep(a.ctx, time.Until(a.paidUntil)); err != nil {
		return err
	}
	// A timer that was late is made up for, but an idle spell earns no burst.
	if earliest := time.Now().Add(-time.Second / stepsPerSecond); a.paidUntil.Before(earliest) {
		a.paidUntil = earliest
	}
	a.paidUntil = a.paidUntil.Add(time.Duration(rows) * time.Second / time.Duration(a.MaxRate))
	return nil
}
