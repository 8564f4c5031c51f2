package preference

import (
	"context"
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tiltyard/tiltyard/internal/prompt"
)

type mapCache map[Key][]float32

func (m mapCache) Get(context.Context, []Key) (map[Key][]float32, error) { return m, nil }

func (m mapCache) Put(_ context.Context, states map[Key][]float32) error {
	maps.Copy(m, states)
	return nil
}

func TestTrainingAgainReadsOnlyNewText(t *testing.T) {
	t.Parallel()
	var read []string
	options := withBackbone()
	options.States = Cached(*options.Backbone, mapCache{}, func(ctx context.Context, c prompt.Conversation, replies []string) ([][]float32, error) {
		read = append(read, replies...)
		return hashedStates(ctx, c, replies)
	})
	pairs := simulate(1, 200, likesContent)
	train(t, pairs, options)
	assert.Len(t, read, 400)

	read, pairs = nil, append(pairs, Pair{Conversation: pairs[0].Conversation, Chosen: pairs[0].Chosen, Rejected: "New."})
	assert.Equal(t, train(t, pairs, withBackbone()), train(t, pairs, options))
	assert.Equal(t, []string{"New."}, read)
}

func TestAKeyChangesWithAllThatTheBackboneReads(t *testing.T) {
	t.Parallel()
	b, deeper, newer := DefaultBackbone(), DefaultBackbone(), DefaultBackbone()
	deeper.Layers++
	newer.Revision = "abc"
	c, persona, named := asking("Hi"), asking("Hi"), asking("Hi")
	persona.Memory, named.BotName = "A knight.", "Tom"
	keys := map[Key]bool{
		StateKey(b, c, "Yes"): true, StateKey(b, c, "No"): true, StateKey(deeper, c, "Yes"): true, StateKey(newer, c, "Yes"): true,
		StateKey(b, asking("Ho"), "Yes"): true, StateKey(b, persona, "Yes"): true, StateKey(b, named, "Yes"): true,
	}
	assert.Len(t, keys, 7)
	long := strings.Repeat("word ", 1000)
	assert.Equal(t, StateKey(b, asking("a"+long), " Yes"), StateKey(b, asking("b"+long), "Yes"))
}
