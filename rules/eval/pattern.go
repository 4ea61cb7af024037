package eval

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Pattern describes the keys that a template can make from its columns' types. A
// rule owns those keys and no others. Patterns are stored in checkpoints and sinks.
type Pattern []Segment

// Segment is one literal or one value in a Pattern.
type Segment struct {
	Class Class `json:"class,omitempty"`
	// Text is a Literal's text, a Masked value's mask, or the mask of a Number's fraction.
	Text string `json:"text,omitempty"`
	// Signed and Bits bound a Number. With no Bits it may be of any size.
	Signed bool `json:"signed,omitempty"`
	Bits   int  `json:"bits,omitempty"`
	// Padded lets a Number start with zeros.
	Padded bool `json:"padded,omitempty"`
	// EscapeMinus is set where a minus sign could belong to the text before it.
	EscapeMinus bool `json:"escape_minus,omitempty"`
	// Stop is the separator that is escaped in AnyText, if one is, or a Member's byte.
	Stop byte `json:"stop,omitempty"`
}

// Class is the kind of a Segment.
type Class string

// The classes. In a mask, 0 stands for any digit.
const (
	Literal Class = ""
	Number  Class = "number"
	Hex     Class = "hex"
	Masked  Class = "masked"
	AnyText Class = "text"
	// Part is text without partEnds, in a document's container or routing.
	Part Class = "part"
	// Cell is any value of a table's primary key.
	Cell Class = "cell"
	// Member stands between a collection's key and its member. It is a byte that no text has,
	// and that tells the kind of collection.
	Member   Class = "member"
	anything Class = "anything"
)

const (
	digits       = "0123456789"
	hexDigits    = digits + "abcdef"
	escapedMinus = "%2D"
	// longestNumber has room for the widest that pad makes, and its sign.
	longestNumber = 260
	// partEnds are the bytes that end a container's name, and the generation before it.
	partEnds = "\x00\x01"
)

// String shows the pattern to a person, as in user:<number>.
func (p Pattern) String() string {
	var text strings.Builder
	for _, s := range p {
		switch s.Class {
		case Literal:
			text.WriteString(strings.NewReplacer("\x00", "/", "\x01", " of ").Replace(s.Text))
		case Masked:
			text.WriteString("<date>")
		case Member:
			text.WriteString(" ")
		default:
			text.WriteString("<" + string(s.Class) + ">")
		}
	}
	return text.String()
}

// Prefix returns the text that all of the pattern's keys start with.
func (p Pattern) Prefix() string {
	if len(p) > 0 && p[0].Class == Literal {
		return p[0].Text
	}
	return ""
}

func (p Pattern) suffix() string { return p[max(len(p)-1, 0):].Prefix() }

// Container returns the part of a document's or a row's pattern that is its container's name.
func (p Pattern) Container() (container Pattern) {
	for _, s := range p {
		name, _, ends := strings.Cut(s.Text, "\x00")
		if s.Text = name; s.Class != Literal || name != "" {
			container = append(container, s)
		}
		if ends {
			break
		}
	}
	return container
}

// Collection takes the pattern of a member apart. That of a whole key has no mark.
func (p Pattern) Collection() (key Pattern, mark byte, member Pattern) {
	if i := slices.IndexFunc(p, func(s Segment) bool { return s.Class == Member }); i >= 0 {
		return p[:i:i], p[i].Stop, p[i+1:]
	}
	return p, 0, nil
}

// Footprint returns the pattern and, for a member's, that of its collections too: a key of
// another kind is in a member's way.
func (p Pattern) Footprint() []Pattern {
	if key, mark, _ := p.Collection(); mark != 0 {
		return []Pattern{p, key}
	}
	return []Pattern{p}
}

// Equal reports whether two patterns are the same.
func (p Pattern) Equal(other Pattern) bool { return slices.Equal(p, other) }

// SameForm reports whether two patterns differ at most in the range of their numbers.
func (p Pattern) SameForm(other Pattern) bool {
	return slices.EqualFunc(p, other, func(a, b Segment) bool {
		a.Bits, a.Signed = b.Bits, b.Signed
		return a == b
	})
}

// Matches reports whether the pattern can make the key.
func (p Pattern) Matches(key string) bool { return p.split(key, nil) }

// split matches a key and, unless parts is nil, stores what each segment matched.
func (p Pattern) split(key string, parts []string) bool {
	if len(p) == 0 {
		return key == ""
	}
	s, rest := &p[0], p[1:]
	shortest, longest := s.lengths(key)
	for n := min(longest, len(key)); n >= shortest; n-- {
		if len(rest) == 0 && n < len(key) {
			break
		}
		if rest.split(key[n:], parts[min(1, len(parts)):]) && s.accepts(key[:n]) {
			if parts != nil {
				parts[0] = key[:n]
			}
			return true
		}
	}
	return false
}

// lengths bounds how much of the start of key the segment can match.
func (s *Segment) lengths(key string) (shortest, longest int) {
	switch s.Class {
	case Literal, Masked:
		if len(key) < len(s.Text) || !s.accepts(key[:len(s.Text)]) {
			return 1, 0
		}
		return len(s.Text), len(s.Text)
	case Member:
		if key == "" || key[0] != s.Stop {
			return 1, 0
		}
		return 1, 1
	case Number:
		return 1, longestNumber
	case Part:
		return 0, strings.IndexAny(key, partEnds)
	case Hex:
		return 0, len(key) - len(strings.TrimLeft(key, hexDigits))
	default:
		if stop := strings.IndexByte(key, s.Stop); s.Stop != 0 {
			return max(stop, 0), stop
		}
		return 0, len(key)
	}
}

func (s *Segment) accepts(text string) bool {
	switch s.Class {
	case Literal:
		return text == s.Text
	case Masked:
		return fitsMask(text, s.Text)
	case Hex:
		return len(text)%2 == 0
	case Number:
		return s.acceptsNumber(text)
	default:
		// Escaping one byte of a longer separator leaves text that is not UTF-8.
		return s.Stop >= utf8.RuneSelf || utf8.ValidString(text)
	}
}

func (s *Segment) minus() string {
	if s.EscapeMinus {
		return escapedMinus
	}
	return "-"
}

func (s *Segment) acceptsNumber(text string) bool {
	negative := false
	if s.Signed {
		text, negative = strings.CutPrefix(text, s.minus())
	}
	point := len(text) - len(s.Text)
	if point < 1 || !fitsMask(text[point:], s.Text) || text[0] == '0' && !s.Padded && (point > 1 || negative && s.Text == "") {
		return false
	}
	if s.Bits == 0 {
		return strings.Trim(text[:point], digits) == ""
	}
	n, err := strconv.ParseUint(text, 10, s.Bits)
	if negative {
		n--
	}
	return err == nil && (!s.Signed || n < 1<<(s.Bits-1))
}

func fitsMask(text, mask string) bool {
	if len(text) != len(mask) {
		return false
	}
	for i := range len(mask) {
		if text[i] != mask[i] && (mask[i] != '0' || text[i] < '0' || text[i] > '9') {
			return false
		}
	}
	return true
}
