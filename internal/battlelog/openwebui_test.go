package battlelog

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOpenWebUIMirrorsAreOneBattle(t *testing.T) {
	t.Parallel()
	row := func(chat int, model, siblings, rating string) string {
		return fmt.Sprintf(`{"type": "rating", "data": {"model_id": %q, "sibling_model_ids": %s, "rating": %s},
			"meta": {"chat_id": "c%d", "message_index": 2}}`, model, siblings, rating, chat)
	}
	battles, summary, err := read(`{"type": "rating", "data": null}`+
		row(1, "a", `["b", "c"]`, "1")+
		row(2, "b", `["a"]`, "-1")+ // another chat, so no mirror image
		row(1, "b", `["a", "c"]`, `"-1"`)+
		row(3, "a", `["b"]`, "1")+row(3, "b", `["a"]`, "1")+ // both were liked
		row(4, "a", `["b"]`, "0")+row(4, "b", `["a"]`, `"0"`)+
		row(5, "a", `["a"]`, "1")+
		row(6, "a", "null", "1")+row(6, "a", "[]", "1")+row(6, "a", `["b"]`, "null"), Options{})
	require.NoError(t, err)
	assert.Equal(t, []string{
		"a|b|model_a", "a|c|model_a", "b|a|model_b", "b|c|model_b", "a|b|model_a", "b|a|model_a", "a|b|tie",
	}, brief(battles))
	assert.Equal(t, Summary{Source: OpenWebUI, Battles: 7, SelfBattles: 1, Unpaired: 4, Mirrored: 2}, summary)
}
