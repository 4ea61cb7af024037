package redisstream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/canal/mysql/charset"
	"github.com/tailrace-cdc/tailrace/canal/mysql/table"
	"github.com/tailrace-cdc/tailrace/canal/source"
	"github.com/tailrace-cdc/tailrace/config"
	"github.com/tailrace-cdc/tailrace/internal/mysql/schema"
	"github.com/tailrace-cdc/tailrace/internal/row"
)

type tableOptions struct {
	Stream     config.Text             `yaml:"stream,required"`
	Like       config.Text             `yaml:"like"`
	Columns    config.Map[config.Text] `yaml:"columns"`
	PrimaryKey config.Terms            `yaml:"primary_key"`
}

// feed is a stream and the table that its entries are rows of.
type feed struct {
	name   row.TableName
	stream string
	// The table is the one that model has under the name in like, or else as declared.
	like     config.Text
	model    source.Describer
	declared row.Declaration
}

func newFeed(entry config.Entry[tableOptions], errs *config.Errors) *feed {
	o := entry.Value
	db, name, _ := strings.Cut(entry.Key.Value, ".")
	f := &feed{name: row.TableName{DB: db, Table: name}, stream: o.Stream.Value, like: o.Like}
	switch _, model, _ := strings.Cut(o.Like.Value, "/"); {
	case db == "" || name == "" || strings.Contains(entry.Key.Value, "*"):
		errs.Add(entry.Key.Errorf("write a table as database.table, as in app.bookings; rules call it that"))
	case o.Like.IsSet() == (o.Columns != nil || o.PrimaryKey != nil):
		errs.Add(entry.Key.Errorf("table %s needs either like: SINK/TABLE, or columns and primary_key", f.name))
	case o.Like.IsSet() && model == "":
		errs.Add(o.Like.Errorf("write like as a sink and one of its tables, as in db/bookings"))
	case !o.Like.IsSet():
		f.declare(entry.Key, o, errs)
	}
	return f
}

func (f *feed) declare(at config.Text, o tableOptions, errs *config.Errors) {
	for _, column := range o.Columns {
		parsed, err := schema.ParseTable("CREATE TABLE t (c "+column.Value.Value+") DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin", schema.Dialect{})
		switch {
		case err != nil || parsed == nil || len(parsed.Columns) != 1 || !table.IsType(parsed.Columns[0].Type):
			errs.Add(column.Value.Errorf(`%q is not a column's type in SQL; write one such as BIGINT, VARCHAR(80) NOT NULL or "DECIMAL(10,2)"`, column.Value.Value))
		case f.declared.ColumnIndex(column.Key.Value) >= 0:
			errs.Add(column.Key.Errorf("two columns are named %q, in one case or another; rename one", column.Key.Value))
		default:
			parsed.Columns[0].Name, parsed.Columns[0].AutoIncrement = column.Key.Value, false
			f.declared.Columns = append(f.declared.Columns, parsed.Columns[0])
		}
	}
	for _, name := range o.PrimaryKey {
		if c := f.declared.ColumnIndex(name.Value); c >= 0 {
			f.declared.Columns[c].Nullable, f.declared.Key = false, append(f.declared.Key, f.declared.Columns[c].Name)
		} else {
			errs.Add(name.OneOf("column", o.Columns.Keys()...))
		}
	}
	if len(o.PrimaryKey) == 0 {
		errs.Add(at.Errorf("table %s needs a primary_key, as in [id], so that an entry can be written twice without harm", f.name))
	}
}

func (f *feed) declaration(ctx context.Context) (row.Declaration, error) {
	if f.model == nil {
		return f.declared, nil
	}
	_, name, _ := strings.Cut(f.like.Value, "/")
	declared, err := f.model.Describe(ctx, name)
	switch {
	case errors.Is(err, row.ErrNoTable):
		return declared, f.like.Errorf("%s does not exist; create it, or give columns and primary_key in place of like", f.like.Value)
	case err != nil:
		return declared, fmt.Errorf("reading the definition of %s: %w", f.like.Value, err)
	case len(declared.Key) == 0:
		return declared, f.like.Errorf("%s has no primary key, so an entry that is written twice would be there twice; add one", f.like.Value)
	}
	// The server computes these.
	declared.Columns = slices.DeleteFunc(declared.Columns, func(c row.Declared) bool { return c.Generated })
	for i := range declared.Columns {
		declared.Columns[i].HasDefault = false // a checkpoint does not keep it
	}
	return declared, nil
}

func newTable(name row.TableName, declared row.Declaration, zone *time.Location) *row.Table {
	key := schema.Key{Primary: true}
	for _, column := range declared.Key {
		key.Parts = append(key.Parts, schema.KeyPart{Column: column})
	}
	// An entry's text is UTF-8, whatever the column's character set, so this cannot fail.
	t, _ := table.New(&row.Table{Name: name, Zone: zone}, &schema.Table{Columns: declared.Columns, Keys: []schema.Key{key}},
		func(name string) (*charset.Charset, error) { return &charset.Charset{Name: name}, nil })
	return t.Table
}
