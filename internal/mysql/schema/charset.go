package schema

import (
	"cmp"
	"strings"
	"unicode/utf8"
)

// encoding is a character set and a collation. Either is empty if it is left to a default.
type encoding struct{ charset, collation string }

// encodingOf returns the encoding that a collation's name stands for.
func encodingOf(collation string) encoding {
	if strings.HasPrefix(collation, "uca") { // MariaDB's uca1400 collations fit several character sets
		return encoding{collation: collation}
	}
	collation = Canonical(collation)
	charset, _, _ := strings.Cut(collation, "_")
	return encoding{charset, collation}
}

// or fills in what e leaves to the default.
func (e encoding) or(fallback encoding) encoding {
	if e == (encoding{}) {
		return fallback
	}
	if e.charset = cmp.Or(e.charset, fallback.charset); e.collation == "bin" || strings.HasPrefix(e.collation, "uca") {
		e.collation = e.charset + "_" + e.collation
	}
	return e
}

// charsetClause reads a CHARACTER SET or COLLATE clause, if one comes next.
func (p *parser) charsetClause(e *encoding) bool {
	var read encoding
	switch {
	case p.accept("CHARACTER SET", "CHAR SET", "CHARSET"):
		read.charset = Canonical(p.setting())
	case p.accept("COLLATE"):
		read = encodingOf(p.setting())
	default:
		return false
	}
	if read.charset == "default" {
		p.fail()
	}
	*e = encoding{cmp.Or(read.charset, e.charset), cmp.Or(read.collation, e.collation)}
	return true
}

// Canonical returns the name that newer servers give a character set or a collation.
func Canonical(name string) string {
	if name == "utf8" || strings.HasPrefix(name, "utf8_") {
		return "utf8mb3" + name[len("utf8"):]
	}
	return name
}

// MaxCharBytes returns the size of a character set's longest character.
func MaxCharBytes(charset string) int64 {
	switch charset {
	case "utf8mb4", "utf16", "utf16le", "utf32", "gb18030":
		return 4
	case "utf8mb3", "ujis", "eucjpms":
		return 3
	case "big5", "cp932", "euckr", "gb2312", "gbk", "sjis", "ucs2":
		return 2
	}
	return 1
}

// surelyHolds reports whether the character set is known to have every character
// of text. The server turns any other into '?'.
func surelyHolds(charset, text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool {
		switch {
		case r == 0, r == utf8.RuneError: // MySQL 5.7 ends a label at a NUL
			return true
		case r < utf8.RuneSelf:
			return false
		}
		switch charset {
		case "utf8mb4", "utf16", "utf16le", "utf32", "gb18030":
			return false
		case "utf8mb3", "ucs2":
			return r > 0xFFFF
		case "latin1":
			return r < 0xA0 || r > 0xFF
		case "gbk":
			return r < 0x4E00 || r > 0x9FA5
		}
		return true
	})
}
