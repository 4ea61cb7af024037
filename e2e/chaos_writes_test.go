package e2e

import (
	"fmt"
	"slices"
	"strings"
)

// write returns a statement that changes some rows.
func (w *chaosWorkload) write() string {
	id, other := 1+w.random.IntN(chaosRows), 1+w.random.IntN(chaosRows)
	statements := []string{
		"INSERT IGNORE INTO users (id, email, name, active, version) VALUES ($id, 'u$other@shop', 'é$v', $v % 2, $v), ($other, 'v$v@shop', NULL, 1, $v)",
		"UPDATE users SET name = 'name $v', version = $v WHERE id = $id",
		"UPDATE users SET active = 1 - active, version = $v WHERE id = $id",
		"UPDATE IGNORE users SET email = 'u$other@shop', version = $v WHERE id = $id",
		"INSERT IGNORE INTO orders (id, user_id, referrer_id, note, version) VALUES ($id, $other, $id, 'note $v', $v), ($other, $id, NULL, NULL, $v)",
		"UPDATE orders SET note = IF(note IS NULL, 'note $v', NULL), version = $v WHERE id = $id",
		"UPDATE IGNORE orders SET id = $other, version = $v WHERE id = $id",
		"REPLACE INTO items (id, label, version) VALUES ($id, 'label $v', $v)",
		"UPDATE items SET version = $v WHERE id BETWEEN $id AND $id + 20",
		"DELETE FROM items WHERE id = $id",
	}
	if w.random.IntN(12) == 0 {
		// These cascade. A user moves to a key that was never used, so that no order regains an earlier value.
		statements = []string{
			"DELETE FROM users WHERE id = $id",
			"UPDATE IGNORE users SET id = 1000 + $v, version = $v WHERE id = $id",
			"DELETE FROM users WHERE id > 1000 ORDER BY id LIMIT 2",
		}
	}
	return strings.NewReplacer("$id", fmt.Sprint(id), "$other", fmt.Sprint(other), "$v", fmt.Sprint(w.version)).Replace(w.pick(statements))
}

func (w *chaosWorkload) pick(choices []string) string { return choices[w.random.IntN(len(choices))] }

// swapEmails has two rows trade a unique value through a third.
func (w *chaosWorkload) swapEmails() error {
	rename := func(from, to string) string {
		return fmt.Sprintf("UPDATE users SET email = '%s@shop', version = %d WHERE email = '%s@shop'", to, w.version, from)
	}
	a, b := fmt.Sprint("u", w.random.IntN(chaosRows)), fmt.Sprint("u", w.random.IntN(chaosRows))
	return w.exec("BEGIN", rename(a, "spare"), rename(b, a), rename("spare", b), "COMMIT")
}

// fill inserts rows made by a format that takes the id and the version.
func (w *chaosWorkload) fill(into, format string) string {
	var rows []string
	for id := 1; id <= chaosRows; id++ {
		if rows = append(rows, fmt.Sprintf(format, id, w.version)); w.version > 1 {
			id += w.random.IntN(2) // other rows each time
		}
	}
	return "INSERT INTO " + into + " VALUES " + strings.Join(rows, ", ")
}

func (w *chaosWorkload) fillItems(table string) string {
	return w.fill(table+" (id, label, version)", "(%d, 'item %[1]d', %d)")
}

func (w *chaosWorkload) changeSchema() error {
	w.fragile.Lock()
	defer w.fragile.Unlock()
	w.schema++
	table := w.pick([]string{"users", "orders", "items"})
	columns, err := w.column("SHOW COLUMNS FROM "+table, 0)
	if err != nil {
		return err
	}
	alter, fresh, place := "ALTER TABLE "+table, fmt.Sprint("extra", w.version), w.pick([]string{"FIRST", "AFTER id", "AFTER version"})
	extras := slices.DeleteFunc(columns, func(name string) bool { return !strings.HasPrefix(name, "extra") })
	switch n := w.random.IntN(8); {
	case n == 0:
		return w.exec("TRUNCATE items", w.fillItems("items"))
	case n == 1:
		return w.exec("CREATE TABLE incoming LIKE items", w.fillItems("incoming"), "RENAME TABLE items TO retired, incoming TO items", "DROP TABLE retired")
	case len(extras) == 0, n < 4 && len(extras) < 3:
		return w.exec(fmt.Sprintf("%s ADD %s VARCHAR(40) DEFAULT '%[2]s' %s", alter, fresh, place))
	case n < 5:
		return w.exec(alter + " DROP " + w.pick(extras))
	case n < 7:
		return w.exec(fmt.Sprintf("%s MODIFY %s VARCHAR(40) %s", alter, w.pick(extras), place))
	default:
		return w.exec(fmt.Sprintf("%s CHANGE %s %s VARCHAR(40)", alter, w.pick(extras), fresh))
	}
}

// advanceXA ends the prepared transaction or, if there is none, prepares one. Those that
// will be rolled back write version 0, which no audit lets pass.
func (w *chaosWorkload) advanceXA() error {
	w.fragile.Lock()
	defer w.fragile.Unlock()
	if ended, err := w.endXA(); ended || err != nil {
		return err
	}
	xid, version := fmt.Sprintf("'COMMIT %d'", w.version), w.version
	if w.random.IntN(3) == 0 {
		xid, version = fmt.Sprintf("'ROLLBACK %d'", w.version), 0
	}
	w.prepared = w.version
	defer w.disconnect() // some servers let a connection do nothing else until it ends the transaction
	return w.exec("XA START "+xid, fmt.Sprintf("REPLACE INTO payments VALUES (%d, %d)", w.random.IntN(20), version),
		fmt.Sprint("DELETE FROM payments WHERE id = ", w.random.IntN(20)), "XA END "+xid, "XA PREPARE "+xid)
}

// endXA ends the prepared transaction, if there is one, in the way that its name says.
func (w *chaosWorkload) endXA() (ended bool, err error) {
	xids, err := w.column("XA RECOVER", 3)
	if err != nil || len(xids) == 0 {
		return false, err
	}
	if err = w.exec(fmt.Sprintf("XA %s '%s'", strings.Fields(xids[0])[0], xids[0])); err == nil {
		w.prepared = 0
	}
	return true, err
}

// settle leaves no transaction open.
func (w *chaosWorkload) settle() error {
	return w.connected(func() error {
		_, err := w.endXA()
		return err
	})
}
