package settings

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
)

// Fold makes top_p, topP, top-p and TOP_P one key.
func Fold(key string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || r == '_' || unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, key)
}

// synonyms holds the names that transformers, OpenAI, llama.cpp and Ollama have for our settings, folded.
var synonyms = map[string]string{
	"maxnewtokens": "maxOutputTokens", "maxtokens": "maxOutputTokens", "maxcompletiontokens": "maxOutputTokens",
	"npredict": "maxOutputTokens", "numpredict": "maxOutputTokens",
	"stop": "stoppingWords", "stopstrings": "stoppingWords", "stopsequences": "stoppingWords",
	"repeatpenalty": "repetitionPenalty",
}

// An entry is a known key with its value.
type entry struct {
	// index is the key's place among the known ones.
	index int
	key   string
	value *yaml.Node
}

// entries matches a mapping's keys to the known ones, and leaves out those without a value.
// elsewhere may say where an unknown key belongs.
func (d *Document) entries(mapping *yaml.Node, known []string, elsewhere func(key string, value *yaml.Node) string) (found []entry, err error) {
	seen := map[int]int{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, value := pair[0], resolved(pair[1])
		index := slices.IndexFunc(known, func(name string) bool { return Fold(name) == Fold(key.Value) || name == synonyms[Fold(key.Value)] })
		switch comment := key.LineComment + value.LineComment; {
		case key.Value == "$schema":
		case index < 0:
			hint := elsewhere(key.Value, value)
			if hint == "" {
				hint = suggestion(key.Value, known)
			}
			err = errors.Join(err, d.errorf(key.Line, "unknown key %.60q: %s", key.Value, hint))
		case seen[index] > 0:
			err = errors.Join(err, d.errorf(key.Line, "%s is already set on line %d: keep one of the two", key.Value, seen[index]))
		case isNull(value) && value.Value == "" && len(comment) > 1 && comment[1] != ' ':
			err = errors.Join(err, d.errorf(key.Line, "%s has no value, since # begins a comment: put the value in double quotes", key.Value))
		default:
			seen[index] = key.Line
			if !isNull(value) {
				found = append(found, entry{index, key.Value, value})
			}
		}
	}
	return found, err
}

func resolved(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func suggestion(key string, known []string) string {
	const longest = 60
	folded := Fold(key[:min(len(key), longest)])
	best, least := "", len(folded)/3+2
	for _, name := range known {
		distance := levenshtein.ComputeDistance(folded, Fold(name))
		if len(folded) >= 4 && (strings.Contains(Fold(name), folded) || strings.HasPrefix(folded, Fold(name))) {
			distance = min(distance, 2)
		}
		if distance < least {
			best, least = name, distance
		}
	}
	switch {
	case best != "":
		return fmt.Sprintf("did you mean %q?", best)
	case len(known) <= 20:
		return "the keys here are " + strings.Join(known, ", ")
	}
	return "`tiltyard serve --help` lists the keys"
}

// mapping checks that a node holds keys.
func (d *Document) mapping(what string, n *yaml.Node) error {
	if n.Kind == yaml.MappingNode {
		return nil
	}
	return d.errorf(n.Line, "%s must hold settings, each as key: value with a space after the colon, not %s", what, describe(n))
}

// scalar returns a single value as it was typed, so that 1.10 and 0123abc stay what they are.
func (d *Document) scalar(key string, n *yaml.Node) (string, error) {
	switch {
	case n.Kind != yaml.ScalarNode:
		return "", d.errorf(n.Line, "%s takes one value, not %s: text with braces, brackets or a colon needs double quotes", key, describe(n))
	case isNull(n):
		return "", d.errorf(n.Line, "%s has an empty item: text that begins with # needs double quotes", key)
	case n.Style == 0 && strings.IndexAny(n.Value, "“”‘’„") == 0:
		return "", d.errorf(n.Line, `%s is in curly quotes: use straight ones (")`, key)
	}
	return n.Value, nil
}

// text is scalar for a value in which a line break has a meaning.
func (d *Document) text(key string, n *yaml.Node) (string, error) {
	if n.Style&yaml.DoubleQuotedStyle == 0 && strings.Contains(n.Value, `\n`) {
		return "", d.errorf(n.Line, `%s has \n outside double quotes, where it is two characters: write "\n" for a line break, or "\\n" for those two`, key)
	}
	return d.scalar(key, n)
}

// items returns a list's items. A single value is a list of one.
func items(n *yaml.Node) (list []*yaml.Node) {
	if n.Kind != yaml.SequenceNode {
		return []*yaml.Node{n}
	}
	for _, item := range n.Content {
		list = append(list, resolved(item))
	}
	return list
}

// describe never repeats a value, which may be a secret.
func describe(n *yaml.Node) string {
	return map[yaml.Kind]string{yaml.MappingNode: "nested keys", yaml.SequenceNode: "a list", yaml.ScalarNode: "a single value"}[n.Kind]
}
