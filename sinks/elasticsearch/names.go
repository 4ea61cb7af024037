package elasticsearch

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tailrace-cdc/tailrace/sinks"
)

const (
	// generationMark is in the name of every index, and of every alias of its own, that Tailrace makes.
	generationMark = "-tailrace-"
	maxNameBytes   = 255 - len("-tailrace-g123456789-9999")
	maxIDBytes     = 512
	// maxListBytes keeps a list of names within the 4 KiB that a request line may have.
	maxListBytes = 2500
)

// name is a container's. A rule's first index is public-tailrace-1, and is written through the
// alias that readers use, for as long as that is its own. A later generation's is
// public-tailrace-GENERATION-1, and is written through an alias of its own.
type name struct{ generation, public string }

func parseName(container string) name {
	if generation, public, tagged := strings.Cut(container, sinks.GenerationEnd); tagged {
		return name{generation, public}
	}
	return name{public: container}
}

func (n name) container() string {
	return strings.TrimPrefix(n.generation+sinks.GenerationEnd+n.public, sinks.GenerationEnd)
}

func (n name) ownAlias() string { return n.public + generationMark + cmp.Or(n.generation, "first") }

// stem is followed by a number, in the name of each index.
func (n name) stem() string {
	return n.public + generationMark + strings.TrimPrefix(n.generation+"-", "-")
}

var madeIndex = regexp.MustCompile(`^(.*)-tailrace-(?:(g[0-9a-z]+)-)?\d+$`)

// nameOf returns the name of the container that Tailrace made an index for.
func nameOf(index string) (n name, ours bool) {
	if match := madeIndex.FindStringSubmatch(index); match != nil {
		return name{match[2], match[1]}, true
	}
	return n, false
}

// spellings returns the names by which the server may know some containers.
func spellings(containers ...string) (all []string) {
	for _, container := range containers {
		n := parseName(container)
		if all = append(all, n.ownAlias()); n.generation == "" {
			all = append(all, n.public)
		}
	}
	return all
}

// checkName says why a container cannot have the name. Names come from rows, and one such
// as "*" or "a,b" would reach other indexes.
func checkName(container string) error {
	name := parseName(container).public
	const forbidden = `\/*?"<>|,#: `
	var fault string
	switch {
	case name == "" || len(name) > maxNameBytes:
		fault = fmt.Sprintf("must have 1 to %d bytes", maxNameBytes)
	case !utf8.ValidString(name) || strings.ContainsAny(name, forbidden) || strings.ContainsFunc(name, unicode.IsControl):
		fault = "must hold no space, no control character and none of " + strings.TrimSpace(forbidden)
	case name != strings.ToLower(name):
		fault = "must be in lower case"
	case strings.ContainsAny(name[:1], "_-+."):
		fault = "must not start with _, -, + or a dot"
	case name == markersAlias || strings.Contains(name, generationMark):
		fault = "is of the kind that Tailrace keeps for itself"
	default:
		return nil
	}
	return fmt.Errorf("the index name %.300q %s", name, fault)
}

func checkID(id string) error {
	switch {
	case id == "":
		return errors.New("the document's id is empty")
	case len(id) > maxIDBytes:
		return fmt.Errorf("the document's id has %d bytes, and may have %d", len(id), maxIDBytes)
	}
	return nil
}

// inPath escapes a name, which esapi would put in a URL as it is.
func inPath(name string) []string { return []string{url.PathEscape(name)} }

// pathLists escapes names, and groups them so that each group fits in one URL.
func pathLists(names []string) (lists [][]string) {
	size := maxListBytes
	for _, name := range names {
		escaped := url.PathEscape(name)
		// The commas between names may be escaped too.
		if size += len(escaped) + len("%2C"); size > maxListBytes {
			lists, size = append(lists, nil), len(escaped)
		}
		lists[len(lists)-1] = append(lists[len(lists)-1], escaped)
	}
	return lists
}
