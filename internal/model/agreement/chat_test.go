package agreement

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/model/convert"
	"github.com/tiltyard/tiltyard/internal/model/modeltest/realmodel"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/prompt/chattemplate"
	"github.com/tiltyard/tiltyard/internal/serving/engine"
	"github.com/tiltyard/tiltyard/internal/serving/enginetest"
)

func TestRealSmolLM2GetsThePromptsOfApplyChatTemplate(t *testing.T) {
	t.Parallel()
	golden, err := os.ReadFile("testdata/golden/real-smollm2-chat.json")
	require.NoError(t, err)
	var cases []struct {
		Conversation prompt.Conversation
		IDs          []int32
	}
	require.NoError(t, json.Unmarshal(golden, &cases))
	require.NotEmpty(t, cases)

	plan, err := convert.Inspect(t.Context(), realmodel.Fetch(t, realmodel.SmolLM2))
	require.NoError(t, err)
	file, err := os.Create(filepath.Join(t.TempDir(), "vocabulary.gguf"))
	require.NoError(t, err)
	require.NoError(t, plan.WriteVocabulary(file))
	require.NoError(t, file.Close())
	vocabulary := plan.Info().Vocabulary
	encoder := prompt.NewEncoder(vocabulary, enginetest.Start(t, engine.Options{Model: file.Name(), VocabOnly: true}))
	formatter, err := chattemplate.Derive(t.Context(), *plan.ChatTemplate(), vocabulary)
	require.NoError(t, err)

	for _, c := range cases {
		got, err := prompt.Build(t.Context(), encoder, formatter, c.Conversation, 1024)
		require.NoError(t, err)
		assert.Equal(t, c.IDs, got.Tokens, got.Text)
	}
	assert.Empty(t, formatter.TurnStops(vocabulary))
}
