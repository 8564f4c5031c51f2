package gql

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/99designs/gqlgen/graphql/errcode"
	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"github.com/vektah/gqlparser/v2/parser"
	"github.com/vektah/gqlparser/v2/validator"
	"github.com/vektah/gqlparser/v2/validator/rules"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/limit"
)

// A document has been parsed, held to the limits and validated. Requests share it.
type document struct {
	*ast.QueryDocument
	hash   string
	inputs limit.Inputs
	// bytes is an estimate of its memory.
	bytes int
}

const (
	cacheBytes    = 32 << 20
	bytesPerToken = 300
)

// documents keeps the most recently used by their SHA-256, which also makes them persisted queries.
// It is safe for concurrent use, and a document never changes once it has been added.
type documents struct {
	mu     sync.Mutex
	byHash *simplelru.LRU[string, *document]
	bytes  int
}

func newDocuments() *documents {
	d := &documents{}
	d.byHash, _ = simplelru.NewLRU(math.MaxInt, func(_ string, gone *document) { d.bytes -= gone.bytes }) // The size is valid.
	return d
}

func (d *documents) get(hash string) (*document, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.byHash.Get(hash)
}

func (d *documents) add(doc *document) {
	d.mu.Lock()
	defer d.mu.Unlock()
	// A giant, such as one with a conversation written into it, would push out all the rest.
	if doc.bytes > cacheBytes/32 || d.byHash.Contains(doc.hash) {
		return
	}
	d.byHash.Add(doc.hash, doc)
	d.bytes += doc.bytes
	for d.bytes > cacheBytes {
		d.byHash.RemoveOldest()
	}
}

// Apollo's clients know this error by its message, and send the text with their next attempt.
var errNotPersisted = invalid("PERSISTED_QUERY_NOT_FOUND", &gqlerror.Error{Message: "PersistedQueryNotFound"})

// document returns what a request gives by its text, its hash or both.
func (h *Handler) document(r request) (*document, error) {
	persisted := r.Extensions.PersistedQuery
	if persisted != nil && persisted.Version != 1 {
		return nil, fault.New(fault.InvalidInput, "Persisted queries have only version 1.")
	}
	if r.Query == "" && persisted == nil {
		return nil, fault.New(fault.InvalidInput, "The request has no query.").
			WithHint(`Send {"query": "{ server { version } }"}, or open /graphiql.`)
	}
	if r.Query == "" {
		if doc, known := h.documents.get(strings.ToLower(persisted.Hash)); known {
			return doc, nil
		}
		return nil, errNotPersisted
	}

	sum := sha256.Sum256([]byte(r.Query))
	hash := hex.EncodeToString(sum[:])
	if persisted != nil && !strings.EqualFold(persisted.Hash, hash) {
		return nil, fault.New(fault.InvalidInput, "sha256Hash is not the SHA-256 of the query.")
	}
	if doc, known := h.documents.get(hash); known {
		return doc, nil
	}
	doc, err := h.parse(r.Query)
	if err != nil {
		return nil, err
	}
	doc.hash = hash
	h.documents.add(doc)
	return doc, nil
}

func (h *Handler) parse(text string) (*document, error) {
	tokens, err := h.Gate.Shape.CheckText(text)
	if err != nil {
		return nil, overLimit(err)
	}
	doc := &document{bytes: 2*len(text) + tokens*bytesPerToken}
	if doc.QueryDocument, err = parser.ParseQuery(&ast.Source{Input: text}); err != nil {
		return nil, invalid(errcode.ParseFailed, located(err))
	}
	if doc.inputs, err = h.Gate.Shape.CheckDocument(doc.QueryDocument); err != nil {
		return nil, overLimit(err)
	}
	// A cycle of fragments is refused alone, since other rules would follow it.
	for _, set := range []*rules.Rules{rules.NewRules(rules.NoFragmentCyclesRule), validation()} {
		if faults := validator.ValidateWithRules(h.schema, doc.QueryDocument, set); len(faults) > 0 {
			return nil, invalid(errcode.ValidationFailed, faults...)
		}
	}
	for _, operation := range doc.Operations {
		ignoreDefer(operation.SelectionSet)
	}
	for _, fragment := range doc.Fragments {
		ignoreDefer(fragment.SelectionSet)
	}
	return doc, nil
}

// validation suggests no enum values, since it would measure a text of any length against each.
func validation() *rules.Rules {
	all := rules.NewDefaultRules()
	all.ReplaceRule(rules.ValuesOfCorrectTypeRule.Name, rules.ValuesOfCorrectTypeRuleWithoutSuggestions.RuleFunc)
	return all
}

func located(err error) *gqlerror.Error {
	if e, ok := errors.AsType[*gqlerror.Error](err); ok {
		return e
	}
	return gqlerror.Wrap(err)
}

// ignoreDefer makes every answer come whole, as the directive lets a server choose.
func ignoreDefer(set ast.SelectionSet) {
	isDefer := func(d *ast.Directive) bool { return d.Name == "defer" }
	for _, selection := range set {
		switch s := selection.(type) {
		case *ast.Field:
			ignoreDefer(s.SelectionSet)
		case *ast.InlineFragment:
			s.Directives = slices.DeleteFunc(s.Directives, isDefer)
			ignoreDefer(s.SelectionSet)
		case *ast.FragmentSpread:
			s.Directives = slices.DeleteFunc(s.Directives, isDefer)
		}
	}
}
