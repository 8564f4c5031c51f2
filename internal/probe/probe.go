// Package probe holds the conversations that models are measured on, and is the one reader of files of conversations.
package probe

import (
	"cmp"
	_ "embed"
	"math/rand/v2"
	"slices"

	"github.com/tiltyard/tiltyard/internal/prompt"
)

// Probe is a conversation to be answered.
type Probe struct {
	// Category groups the probes that test the same thing. It may be empty.
	Category string
	// Source says who wrote the probe. It may be empty.
	Source       string
	Conversation prompt.Conversation
}

//go:embed builtin.jsonl
var builtin string

// Builtin returns the probes that ship with Tiltyard. A model wrote them.
func Builtin() []Probe {
	file, err := Read(builtin, Options{})
	if err != nil {
		panic("the embedded probes are invalid: " + err.Error())
	}
	return file.Probes
}

// Mix returns the probes in a fixed order that opens with one of each category and then keeps the
// categories in proportion, so that any beginning of it is a fair sample.
func Mix(probes []Probe) []Probe {
	type placed struct {
		Probe
		at float64
	}
	sizes, seen := map[string]int{}, map[string]int{}
	for _, p := range probes {
		sizes[p.Category]++
	}
	order := make([]placed, 0, len(probes))
	// The seed is fixed so that every model meets the same probes first.
	for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(len(probes)) {
		p := probes[i]
		order = append(order, placed{p, float64(seen[p.Category]) / float64(sizes[p.Category])})
		seen[p.Category]++
	}
	slices.SortStableFunc(order, func(a, b placed) int { return cmp.Compare(a.at, b.at) })
	mixed := make([]Probe, len(order))
	for i, p := range order {
		mixed[i] = p.Probe
	}
	return mixed
}

// Conversations returns the probes' conversations, in the same order.
func Conversations(probes []Probe) []prompt.Conversation {
	conversations := make([]prompt.Conversation, len(probes))
	for i, p := range probes {
		conversations[i] = p.Conversation
	}
	return conversations
}
