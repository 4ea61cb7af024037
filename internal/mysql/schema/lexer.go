package schema

import (
	"encoding/hex"
	"strconv"
	"strings"
)

type tokenKind uint8

const (
	endToken    tokenKind = iota
	wordToken             // a keyword, a bare identifier or digits
	quotedToken           // a quoted identifier
	stringToken
	symbolToken // any other single byte
)

// token is a slice of the source, with its quotes if it has any.
type token struct {
	kind tokenKind
	text string
}

// lexer reads one token at a time, so a huge statement costs no memory. A copy
// of it is a bookmark.
type lexer struct {
	Dialect
	tok              token
	rest             string
	inVersionComment bool
}

func (l *lexer) advance() {
	l.skipBlanks()
	if l.rest == "" {
		l.tok = token{}
		return
	}
	kind, n := symbolToken, 1
	switch c := l.rest[0]; {
	case c == '`', c == '"' && l.hasMode(modeANSIQuotes):
		kind, n = quotedToken, quotedLength(l.rest, false)
	case c == '\'', c == '"':
		kind, n = stringToken, quotedLength(l.rest, !l.hasMode(modeNoBackslashEscapes))
	case isWordByte(c):
		kind, n = wordToken, span(l.rest, isWordByte)
	}
	if n < 0 { // no closing quote: what follows is no token of any grammar
		kind, n = symbolToken, len(l.rest)
	}
	l.tok, l.rest = token{kind, l.rest[:n]}, l.rest[n:]
}

func (l *lexer) skipBlanks() {
	for l.rest != "" {
		switch s := l.rest; {
		case s[0] <= ' ':
			l.rest = s[1:]
		case s[0] == '#', strings.HasPrefix(s, "--") && (len(s) == 2 || s[2] <= ' '):
			_, l.rest, _ = strings.Cut(s, "\n")
		case strings.HasPrefix(s, "/*"):
			l.enterComment(s[2:])
		case l.inVersionComment && strings.HasPrefix(s, "*/"):
			l.rest, l.inVersionComment = s[2:], false
		default:
			return
		}
	}
}

// enterComment moves into a comment that the server runs, or past any other.
func (l *lexer) enterComment(body string) {
	marked, mariaDBOnly := strings.CutPrefix(body, "M")
	if code, ok := strings.CutPrefix(marked, "!"); ok {
		digits := min(span(code, isDigit), 6)
		if digits < 5 {
			digits = 0
		}
		version, _ := strconv.Atoi(code[:digits]) // 0 without a version
		if l.runsComment(version, mariaDBOnly) {
			l.rest, l.inVersionComment = code[digits:], true
			return
		}
	}
	_, l.rest, _ = strings.Cut(body, "*/")
}

// quotedLength returns the length of the quoted text that s starts with, or -1.
func quotedLength(s string, backslashes bool) int {
	for i := 1; i < len(s); i++ {
		switch {
		case s[i] == '\\' && backslashes, s[i] == s[0] && i+1 < len(s) && s[i+1] == s[0]:
			i++
		case s[i] == s[0]:
			return i + 1
		}
	}
	return -1
}

var escapes = map[byte]string{
	'0': "\x00", 'b': "\b", 'n': "\n", 'r': "\r", 't': "\t", 'Z': "\x1a", '%': `\%`, '_': `\_`,
}

// value returns the current token without its quotes and escapes. It is a copy,
// so that a stored definition does not keep its whole statement alive.
func (l *lexer) value() string {
	text := l.tok.text
	if l.tok.kind != quotedToken && l.tok.kind != stringToken {
		return strings.Clone(text)
	}
	backslashes := l.tok.kind == stringToken && !l.hasMode(modeNoBackslashEscapes)
	var b strings.Builder
	for i := 1; i < len(text)-1; i++ {
		if text[i] == text[0] {
			i++
		} else if text[i] == '\\' && backslashes {
			i++
			if escaped, ok := escapes[text[i]]; ok {
				b.WriteString(escaped)
				continue
			}
		}
		b.WriteByte(text[i])
	}
	return b.String()
}

// hexLiteral reads X'6162' or 0x6162, if that comes next.
func (l *lexer) hexLiteral() (string, bool) {
	ahead := *l
	digits, ok := strings.CutPrefix(l.tok.text, "0x")
	if strings.EqualFold(l.tok.text, "x") && strings.HasPrefix(l.rest, "'") {
		ahead.advance()
		digits, ok = ahead.value(), true
	}
	if !ok {
		return "", false
	}
	decoded, err := hex.DecodeString(digits)
	if err != nil {
		return "", false
	}
	*l = ahead
	l.advance()
	return string(decoded), true
}

func span(s string, in func(byte) bool) int {
	n := 0
	for n < len(s) && in(s[n]) {
		n++
	}
	return n
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordByte(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || isDigit(c) || c == '_' || c == '$' || c >= 0x80
}
