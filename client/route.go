package client

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tailrace-cdc/tailrace/rules/shard"
)

// Shard is one server of a sink.
type Shard = shard.Shard

// Route is one version of a rule's routing table. It never changes.
type Route struct {
	Rule, Sink string
	// By and Into are as in the config. By is Key if the rule has none.
	By, Into string
	router   *shard.Router
}

// Place is where some of a rule's rows are.
type Place struct {
	Shard Shard
	Part  int
	// Table is the table or the index. It is empty in a cache, and for a rule with a wildcard and no into.
	Table string
}

// Locate returns where the rows with a shard value are. It needs the value of By, and of any
// expression in Into but _part and pad(_part, n). It ignores others.
func (r *Route) Locate(values ...Value) (Place, error) {
	part, err := r.Part(values...)
	if err != nil {
		return Place{}, err
	}
	return r.place(part, values)
}

// Part returns the number of the part that has the rows with a shard value.
func (r *Route) Part(values ...Value) (int, error) {
	switch v, found := lookUp(values, r.By); {
	case r.router.Method == shard.Broadcast:
		return 0, nil
	case !slices.Contains(shard.Methods, string(r.router.Method)):
		return 0, fmt.Errorf("rule %s shards with %s; upgrade this package to one that knows that method", r.Rule, r.router.Method)
	case !found && r.By == Key:
		return 0, fmt.Errorf("rule %s shards by its key; give a value named client.Key", r.Rule)
	case !found:
		return 0, fmt.Errorf("rule %s shards by %q; give a value of that name", r.Rule, r.By)
	default:
		return r.router.Part(v)
	}
}

// Places returns the places that together have all rows: every part, or one of a broadcast.
// The values are for Into, as in Locate.
func (r *Route) Places(values ...Value) (places []Place, err error) {
	if places = make([]Place, r.router.Parts()); r.router.Method == shard.Broadcast {
		places = places[:1]
	}
	for part := range places {
		if places[part], err = r.place(part, values); err != nil {
			return nil, err
		}
	}
	return places, nil
}

var (
	// holes matches a template's doubled braces, and its expressions.
	holes    = regexp.MustCompile(`\{\{|\}\}|\{[^}]*\}`)
	partHole = regexp.MustCompile(`^(?:_part|pad\(_part,(\d{1,3})\))$`)
)

func (r *Route) place(part int, values []Value) (_ Place, err error) {
	table := holes.ReplaceAllStringFunc(r.Into, func(hole string) string {
		if hole == "{{" || hole == "}}" {
			return hole[:1]
		}
		expression := strings.TrimSpace(hole[1 : len(hole)-1])
		if match := partHole.FindStringSubmatch(withoutSpaces(expression)); match != nil {
			width, _ := strconv.Atoi(match[1]) // 0 without pad
			return fmt.Sprintf("%0*d", width, part)
		}
		v, _ := lookUp(values, expression)
		if v.IsNull() {
			err = fmt.Errorf("the tables of rule %s are named %s; give a value named %q that is not NULL", r.Rule, r.Into, expression)
		}
		return inTemplate(v)
	})
	if err != nil {
		return Place{}, err
	}
	return Place{r.router.ShardOf(part), part, table}, nil
}
