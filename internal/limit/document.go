package limit

import (
	"maps"
	"slices"

	"github.com/vektah/gqlparser/v2/ast"
)

// The validator compares every two fields of one name in one place, and every two fragments.
const fieldsPerRepeat = 20

// Inputs is what CheckVariables needs to know of a document.
type Inputs struct {
	filters []*ast.Value
	// uses counts the places where each variable stands.
	uses map[string]int
}

// CheckDocument comes before a document is validated.
func (s Shape) CheckDocument(doc *ast.QueryDocument) (Inputs, error) {
	w := &walk{
		Shape: s, Inputs: Inputs{uses: map[string]int{}},
		fragments: map[string]*ast.FragmentDefinition{}, used: map[*ast.FragmentDefinition]bool{}, defaults: map[string]int{},
	}
	for _, fragment := range slices.Backward(doc.Fragments) {
		w.fragments[fragment.Name] = fragment
	}
	for _, operation := range doc.Operations {
		for _, variable := range operation.VariableDefinitions {
			w.variable(variable)
		}
		w.directives(operation.Directives)
		w.selections(operation.SelectionSet, &place{}, 1)
	}
	for _, fragment := range doc.Fragments {
		if !w.used[fragment] {
			w.fragment(fragment, &place{}, 1)
		}
	}
	return w.Inputs, w.err
}

// A walk writes out a document's fragments, and stops at the first limit.
type walk struct {
	Shape
	Inputs
	fragments map[string]*ast.FragmentDefinition
	used      map[*ast.FragmentDefinition]bool
	inside    []*ast.FragmentDefinition
	// defaults counts the values of each variable's default, which the validator copies for every use.
	defaults                map[string]int
	fields, aliases, values int
	err                     error
}

// A place is a key of the answer, with how often it is asked for.
type place struct {
	repeats int
	below   map[string]*place
}

func (w *walk) enter(p *place, key string) *place {
	if p.below == nil {
		p.below = map[string]*place{}
	}
	if p.below[key] == nil {
		p.below[key] = &place{}
	}
	p = p.below[key]
	if most := max(10, w.Fields/fieldsPerRepeat); p.repeats >= most {
		w.err = exceeded("The document has %q more than %d times in one place (a twentieth of --max-fields).", key, most)
	}
	p.repeats++
	return p
}

func (w *walk) count(fields int) {
	w.fields += fields
	if w.fields > w.Fields && w.err == nil {
		w.err = exceeded("The document has more than %d fields, with its fragments written out (--max-fields).", w.Fields)
	}
}

func (w *walk) variable(variable *ast.VariableDefinition) {
	w.count(1)
	w.directives(variable.Directives)
	if before := w.values; variable.DefaultValue != nil {
		w.value(variable.DefaultValue, 1)
		w.defaults[variable.Variable] = max(w.defaults[variable.Variable], w.values-before)
	}
}

func (w *walk) selections(set ast.SelectionSet, at *place, depth int) {
	for _, selection := range set {
		w.count(1)
		if w.err != nil {
			return
		}
		switch s := selection.(type) {
		case *ast.Field:
			w.field(s, w.enter(at, s.Alias), depth)
		case *ast.InlineFragment:
			w.directives(s.Directives)
			w.selections(s.SelectionSet, at, depth)
		case *ast.FragmentSpread:
			w.enter(at, "...")
			w.directives(s.Directives)
			// An unknown fragment and a cycle are the validator's to report.
			if fragment := w.fragments[s.Name]; fragment != nil && !slices.Contains(w.inside, fragment) {
				w.fragment(fragment, at, depth)
			}
		}
	}
}

func (w *walk) fragment(fragment *ast.FragmentDefinition, at *place, depth int) {
	if len(w.inside) >= w.Depth*nestingPerLevel {
		w.err = w.tooDeep()
	}
	w.used[fragment], w.inside = true, append(w.inside, fragment)
	w.directives(fragment.Directives)
	w.selections(fragment.SelectionSet, at, depth)
	w.inside = w.inside[:len(w.inside)-1]
}

func (w *walk) field(field *ast.Field, at *place, depth int) {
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
		w.value(argument.Value, 1)
		if argument.Name == "where" {
			w.filters = append(w.filters, argument.Value)
		}
	}
	w.directives(field.Directives)
	w.selections(field.SelectionSet, at, depth+1)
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
	if value.Kind == ast.Variable {
		w.count(1)
		w.uses[value.Raw]++
		w.values += w.defaults[value.Raw]
	}
	w.values++
	switch {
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

// CheckVariables comes before a document is executed. A variable counts for every place where it stands.
func (s Shape) CheckVariables(inputs Inputs, variables map[string]any) error {
	values := 0
	for name, value := range variables {
		values += inputs.uses[name] * valuesIn(value, s.Tokens)
		if values > s.Tokens {
			return s.tooManyTokens()
		}
	}
	for _, filter := range inputs.filters {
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
