package limit

import (
	"maps"
	"slices"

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
			if depth++; depth > s.Depth+envelopeDepth {
				return s.tooDeep()
			}
			fallthrough
		case c == ',':
			if values++; values > s.Tokens {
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
			if depth++; depth > s.Depth*nestingPerLevel {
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

// CheckDocument comes before a document is validated. It returns the filters for CheckFilters.
func (s Shape) CheckDocument(doc *ast.QueryDocument) (filters []*ast.Value, err error) {
	w := &walk{Shape: s, fragments: map[string]*ast.FragmentDefinition{}, used: map[*ast.FragmentDefinition]bool{}}
	for _, fragment := range slices.Backward(doc.Fragments) {
		w.fragments[fragment.Name] = fragment
	}
	for _, operation := range doc.Operations {
		w.count(len(operation.VariableDefinitions))
		w.directives(operation.Directives)
		w.selections(operation.SelectionSet, 1)
	}
	for _, fragment := range doc.Fragments {
		if !w.used[fragment] {
			w.fragment(fragment, 1)
		}
	}
	return w.filters, w.err
}

// A walk writes out a document's fragments, and stops at the first limit.
type walk struct {
	Shape
	fragments               map[string]*ast.FragmentDefinition
	used                    map[*ast.FragmentDefinition]bool
	inside                  []*ast.FragmentDefinition
	fields, aliases, values int
	filters                 []*ast.Value
	err                     error
}

func (w *walk) count(fields int) {
	if w.fields += fields; w.fields > w.Fields && w.err == nil {
		w.err = exceeded("The document has more than %d fields, with its fragments written out (--max-fields).", w.Fields)
	}
}

func (w *walk) selections(set ast.SelectionSet, depth int) {
	for _, selection := range set {
		if w.count(1); w.err != nil {
			return
		}
		switch s := selection.(type) {
		case *ast.Field:
			w.field(s, depth)
		case *ast.InlineFragment:
			w.directives(s.Directives)
			w.selections(s.SelectionSet, depth)
		case *ast.FragmentSpread:
			w.directives(s.Directives)
			// An unknown fragment and a cycle are the validator's to report.
			if fragment := w.fragments[s.Name]; fragment != nil && !slices.Contains(w.inside, fragment) {
				w.fragment(fragment, depth)
			}
		}
	}
}

func (w *walk) fragment(fragment *ast.FragmentDefinition, depth int) {
	if len(w.inside) >= w.Depth*nestingPerLevel {
		w.err = w.tooDeep()
	}
	w.used[fragment], w.inside = true, append(w.inside, fragment)
	w.selections(fragment.SelectionSet, depth)
	w.inside = w.inside[:len(w.inside)-1]
}

func (w *walk) field(field *ast.Field, depth int) {
	if field.Alias != field.Name {
		w.aliases++
	}
	switch {
	case depth > w.Depth:
		w.err = w.tooDeep()
	case w.aliases > w.Aliases:
		w.err = exceeded("The document has more than %d aliases (--max-aliases).", w.Aliases)
	}
	w.count(len(field.Arguments))
	for _, argument := range field.Arguments {
		if w.value(argument.Value, 1); argument.Name == "where" {
			w.filters = append(w.filters, argument.Value)
		}
	}
	w.directives(field.Directives)
	w.selections(field.SelectionSet, depth+1)
}

func (w *walk) directives(directives ast.DirectiveList) {
	for _, directive := range directives {
		w.count(1 + len(directive.Arguments))
		for _, argument := range directive.Arguments {
			w.value(argument.Value, 1)
		}
	}
}

func (w *walk) value(value *ast.Value, depth int) {
	switch w.values++; {
	case w.err != nil:
	case w.values > w.Tokens:
		w.err = w.tooManyTokens()
	case depth > w.Depth && len(value.Children) > 0:
		w.err = w.tooDeep()
	default:
		for _, child := range value.Children {
			w.value(child.Value, depth+1)
		}
	}
}

// CheckFilters comes once the variables are known.
func (s Shape) CheckFilters(filters []*ast.Value, variables map[string]any) error {
	for _, filter := range filters {
		// A value that cannot be read is refused when its field runs.
		if value, _ := filter.Value(variables); valuesIn(value, s.Filter) > s.Filter {
			return exceeded("The filter has more than %d values (--max-filter).", s.Filter)
		}
	}
	return nil
}

// valuesIn stops counting past most, since one variable may stand in many places.
func valuesIn(value any, most int) int {
	var parts []any
	switch v := value.(type) {
	case map[string]any:
		parts = slices.Collect(maps.Values(v))
	case []any:
		parts = v
	}
	n := 1
	for i := 0; i < len(parts) && n <= most; i++ {
		n += valuesIn(parts[i], most-n)
	}
	return n
}
