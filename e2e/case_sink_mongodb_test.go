package e2e

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/shopspring/decimal"
	"go.mongodb.org/mongo-driver/v2/bson"
	"gopkg.in/yaml.v3"

	"github.com/tailrace-cdc/tailrace/internal/row"
	"github.com/tailrace-cdc/tailrace/internal/servers"
)

// caseMongoDB is shared by all cases. Each has a database of its own.
var caseMongoDB struct {
	once   sync.Once
	server *servers.MongoDB
	err    error
	users  atomic.Int64
}

func closeCaseMongoDB() {
	if caseMongoDB.server != nil {
		caseMongoDB.server.Close()
	}
	caseMongoDB.once, caseMongoDB.server = sync.Once{}, nil
}

func init() {
	caseSinks["mongodb"] = func(p *casePlay) caseSink {
		c := &caseMongoDB
		c.once.Do(func() { c.server, c.err = servers.StartMongoDB(context.Background()) })
		p.must(c.err)
		s := &mongoCaseSink{ctx: p.t.Context(), server: c.server, addr: p.reach("sinks", c.server.Addr), database: fmt.Sprint("case", c.users.Add(1))}
		p.t.Cleanup(func() { _ = c.server.Client.Database(s.database).Drop(context.Background()) })
		return s
	}
}

// mongoCases are those that the sink runs in outside the whole matrix, unless a case names it.
var mongoCases = []string{"key-changes", "schema-truncate", "embed-one-and-many", "value-json", "value-dates", "value-decimals"}

func (p *casePlay) suitsMongoDB() bool {
	if p.script.says("sinks") {
		return true
	}
	if !wholeMatrix() {
		return p.source.primary.Flavor != servers.MariaDB && slices.Contains(mongoCases, p.script.name())
	}
	return p.script.name() != "value-over-16-mib" // no document can hold that
}

type mongoCaseSink struct {
	ctx            context.Context
	server         *servers.MongoDB
	addr, database string
}

func (s *mongoCaseSink) section() map[string]any {
	return map[string]any{"type": "mongodb", "url": "mongodb://" + s.addr + "/" + s.database}
}

// adapt gives each rule a collection. A rule's own into is added to that, after a dot.
func (*mongoCaseSink) adapt(rule map[string]any) {
	into := rule["name"].(string)
	if own, ok := rule["into"].(*yaml.Node); ok {
		into += "." + own.Value
	}
	rule["into"] = into
}

// entries has a document under its id, after the rule's own into and a slash if there is one.
func (s *mongoCaseSink) entries() (map[string]string, error) {
	collections, err := s.server.Documents(s.ctx, s.database)
	entries := map[string]string{}
	for name, documents := range collections {
		for _, document := range documents {
			key := mongoKey(document)
			if _, own, ok := strings.Cut(name, "."); ok {
				key = own + "/" + key
			}
			entries[key] += s.text(mongoJSON(document)) // so that a second copy shows
		}
	}
	return entries, err
}

var (
	jsonScalar = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|[-0-9][-+.0-9eE]*`)
	jsonMoment = regexp.MustCompile(`^"(\d{4}-\d\d-\d\d)(?:T(\d\d:\d\d:\d\d(?:\.\d+)?)Z?)?"$`)
	jsonNumber = regexp.MustCompile(`^"?(-?\d+(?:\.\d+)?(?:[eE][-+]?\d{1,3})?)"?$`)
)

// text gives each number and each date one spelling, since BSON keeps their values but not their
// text. TestMongoDB looks at their types.
func (*mongoCaseSink) text(entry string) string {
	return jsonScalar.ReplaceAllStringFunc(entry, func(scalar string) string {
		if m := jsonMoment.FindStringSubmatch(scalar); m != nil {
			return strconv.Quote(m[1] + "T" + cmp.Or(row.TrimFraction(m[2]), "00:00:00"))
		}
		if m := jsonNumber.FindStringSubmatch(scalar); m != nil {
			return decimal.RequireFromString(m[1]).String()
		}
		return scalar
	})
}

// mongoKey returns a document's _id as text, with colons between the parts of a compound one.
func mongoKey(document bson.Raw) string {
	parts := []bson.RawValue{document.Lookup("_id")}
	if compound, ok := parts[0].DocumentOK(); ok {
		parts, _ = compound.Values()
	}
	var texts []string
	for _, part := range parts {
		text, ok := part.StringValueOK()
		if !ok {
			text = valueJSON(part)
		}
		texts = append(texts, text)
	}
	return strings.Join(texts, ":")
}

// mongoJSON returns the row that a reader would make of a document.
func mongoJSON(document bson.Raw) string {
	fields, _ := document.Elements()
	var members []string
	for _, field := range fields {
		name, value := field.Key(), valueJSON(field.Value())
		if exact, ok := document.Lookup(name + "_exact").StringValueOK(); ok && value != "null" {
			value = strconv.Quote(strings.Replace(exact, " ", "T", 1))
		}
		if name != "_id" && !strings.HasSuffix(name, "_exact") {
			members = append(members, string(row.AppendString(nil, name))+":"+value)
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

func valueJSON(v bson.RawValue) string {
	switch v.Type {
	case bson.TypeEmbeddedDocument:
		return mongoJSON(v.Document())
	case bson.TypeArray:
		items, _ := v.Array().Values()
		texts := make([]string, len(items))
		for i, item := range items {
			texts[i] = valueJSON(item)
		}
		return "[" + strings.Join(texts, ",") + "]"
	case bson.TypeString:
		return string(row.AppendString(nil, v.StringValue()))
	case bson.TypeInt32, bson.TypeInt64:
		return fmt.Sprint(v.AsInt64())
	case bson.TypeDouble:
		return fmt.Sprint(v.Double())
	case bson.TypeDecimal128:
		return v.Decimal128().String()
	case bson.TypeDateTime:
		return v.Time().UTC().Format(`"2006-01-02T15:04:05.000"`)
	case bson.TypeBinary:
		_, data := v.Binary()
		return strconv.Quote(base64.StdEncoding.EncodeToString(data))
	default:
		return v.String()
	}
}
