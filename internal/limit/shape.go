package limit

import (
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/lexer"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// Shape bounds an operation. Parsers recurse and validation takes quadratic time, so each check is
// linear and comes before the step that it guards.
type Shape struct {
	// Depth bounds the nesting of fields, and apart from it that of an input.
	Depth int
	// Fields and Aliases count a document with its fragments written out.
	Fields, Aliases int
	// Tokens bounds the tokens of a document, and the values of a request's JSON.
	Tokens int
	// Filter bounds the values in an argument named where, each of which becomes SQL.
	Filter int
	// Cost bounds the values in an answer.
	Cost int
}

const (
	// Fragments and arguments nest between the levels of fields.
	nestingPerLevel = 4
	// envelopeDepth is how deep a variable lies in a websocket's message.
	envelopeDepth = 3
	// The validator measures each unknown name against all that it knows.
	maxNameBytes = 256
)

func exceeded(format string, args ...any) error {
	return fault.New(fault.LimitExceeded, format, args...)
}

func (s Shape) tooDeep() error {
	return exceeded("The request nests more than %d levels deep (--max-depth).", s.Depth)
}

func (s Shape) tooManyTokens() error {
	return exceeded("The request has more than %d tokens or values (--max-tokens).", s.Tokens)
}

// CheckJSON comes before a request is decoded. What is no JSON is left to the decoder.
func (s Shape) CheckJSON(data []byte) error {
	depth, values, quoted := 0, 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == '{' || c == '[':
			depth++
			if depth > s.Depth+envelopeDepth {
				return s.tooDeep()
			}
			fallthrough
		case c == ',':
			values++
			if values > s.Tokens {
				return s.tooManyTokens()
			}
		case c == '}' || c == ']':
			depth--
		}
	}
	return nil
}

// CheckText comes before a document is parsed, and returns its number of tokens.
func (s Shape) CheckText(document string) (tokens int, err error) {
	reader := lexer.New(&ast.Source{Input: document})
	for depth := 0; tokens <= s.Tokens; tokens++ {
		token, err := reader.ReadToken()
		if err != nil {
			return tokens, nil //nolint:nilerr // The parser stops at the same place, and says why.
		}
		switch token.Kind {
		case lexer.EOF:
			return tokens, nil
		case lexer.BraceL, lexer.BracketL, lexer.ParenL:
			depth++
			if depth > s.Depth*nestingPerLevel {
				return 0, s.tooDeep()
			}
		case lexer.BraceR, lexer.BracketR, lexer.ParenR:
			depth--
		case lexer.Name:
			if len(token.Value) > maxNameBytes {
				return 0, exceeded("The name %.20s... has more than %d characters.", token.Value, maxNameBytes)
			}
		}
	}
	return 0, s.tooManyTokens()
}
