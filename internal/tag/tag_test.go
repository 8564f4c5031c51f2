package tag_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/tag"
)

func turns(n int) prompt.Conversation {
	return prompt.Conversation{Messages: slices.Repeat([]prompt.Message{{Sender: prompt.Bot}, {Sender: prompt.User}}, n)}
}

func TestSpellingsOfOneTagAreOneTag(t *testing.T) {
	t.Parallel()
	tags, err := tag.For([]string{"lang:es", " Lang : ES\n", "character:Jose\u0301\u00a0 Luis", "character:jos\u00e9 luis", "角色:小红"}, turns(1))
	require.NoError(t, err)
	assert.Equal(t, []string{"character:jos\u00e9 luis", "depth:1", "lang:es", "角色:小红"}, tags)
	assert.Equal(t, tags, tag.Split(tag.Join(tags)))
	assert.Equal(t, []string{"depth:1"}, tag.OnlyDepth(tags))
	assert.Empty(t, tag.Split(tag.Join(nil)))
}

func TestEachBadTagIsNamed(t *testing.T) {
	t.Parallel()
	given := []string{strings.Repeat("é", tag.MaxLength), " ", strings.Repeat("x", tag.MaxLength+1), "a\x00", "a\u202eb", "\xff", "Depth:1"}
	_, err := tag.For(given, turns(1))
	faults, internal := fault.Split(err)
	require.NoError(t, internal)
	codes := map[string]fault.Code{}
	for _, f := range faults {
		codes[f.Field] = f.Code
	}
	assert.Equal(t, map[string]fault.Code{
		"tags.1": fault.InvalidInput, "tags.2": fault.LimitExceeded, "tags.3": fault.InvalidInput,
		"tags.4": fault.InvalidInput, "tags.5": fault.InvalidInput, "tags.6": fault.InvalidInput,
	}, codes)

	_, err = tag.For(make([]string, tag.MaxCount+1), turns(1))
	assert.True(t, fault.Is(err, fault.LimitExceeded), err)
}

func TestDepthCountsTheUsersMessages(t *testing.T) {
	t.Parallel()
	for n, want := range map[int]string{0: "1", 1: "1", 2: "2-4", 4: "2-4", 5: "5-9", 9: "5-9", 10: "10-24", 24: "10-24", 25: "25+"} {
		assert.Equal(t, "depth:"+want, tag.Depth(turns(n)), n)
	}
}
