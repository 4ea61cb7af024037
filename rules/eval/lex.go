package eval

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser/lexer"
)

// exactNumber is the function that exactLiterals wraps numbers in.
const exactNumber = "$number"

// fromSQL gives the spelling here of what people type out of habit.
var fromSQL = map[string]string{
	"=": "==", "<>": "!=", "AND": "and", "OR": "or", "NOT": "not", "IN": `in ["a", "b"]`, "NULL": "nil",
	"TRUE": "true", "FALSE": "false", "IS": "== nil or != nil", "LIKE": "contains, startsWith, endsWith or matches",
	"BETWEEN": ">= and <=",
}

// exactLiterals rewrites each number that is not a 64-bit integer as a call that
// keeps its digits. The parser would round it, or refuse it. It also explains SQL.
func exactLiterals(text string) (string, error) {
	tokens, err := lexer.Lex(file.NewSource(text))
	if err != nil {
		return "", firstLine(err)
	}
	if err := explainSQL(tokens); err != nil {
		return "", err
	}
	runes := []rune(text)
	var out strings.Builder
	done := 0
	for _, token := range tokens {
		digits := strings.ReplaceAll(token.Value, "_", "")
		if token.Kind != lexer.Number || strings.Trim(digits, "0123456789.") != "" {
			continue
		}
		if _, err := strconv.ParseInt(digits, 10, 64); err != nil {
			fmt.Fprintf(&out, "%s%s(%q)", string(runes[done:token.From]), exactNumber, digits)
			done = token.To
		}
	}
	return out.String() + string(runes[done:]), nil
}

func explainSQL(tokens []lexer.Token) error {
	var cures []string
	seen := map[string]bool{}
	for i, token := range tokens[:len(tokens)-1] {
		word, next := token.Value, tokens[i+1]
		switch {
		case token.Kind != lexer.Operator && token.Kind != lexer.Identifier,
			word == "=" && i >= 2 && tokens[i-2].Value == "let",
			i > 0 && tokens[i-1].Is(lexer.Operator, ".", "?."):
			continue
		case word == "<" && next.Is(lexer.Operator, ">"):
			word = "<>"
		case word == "null", word == "in" && next.Is(lexer.Bracket, "(") && i+3 < len(tokens) && tokens[i+3].Value == ",",
			(word == "is" || word == "like" || word == "between") && i > 0 && tokens[i-1].Kind == lexer.Identifier:
			word = strings.ToUpper(word)
		}
		if cure, ok := fromSQL[word]; ok && !seen[word] {
			seen[word] = true
			cures = append(cures, fmt.Sprintf("%s for %s", cure, word))
		}
	}
	if cures == nil {
		return nil
	}
	return fmt.Errorf("expressions are not SQL; write %s", strings.Join(cures, "; "))
}
