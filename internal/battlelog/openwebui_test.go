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
	assert.Equal(t, Summary{Source: OpenWebUI, Battles: 7, SelfBattles: 1, Unpaired: 4, Mirrored: 2, Warnings: []string{
		"2 Open WebUI rows rate one reply with no sibling to compare it with: only arena and side-by-side chats give battles.",
	}}, summary)
}

// The columns are those of feedbacksToCsv in Open WebUI's Feedbacks.svelte, which leaves chat_id empty.
func TestOpenWebUICSV(t *testing.T) {
	t.Parallel()
	const header = "id,user_id,chat_id,model_id,sibling_model_ids,rating,reason,comment,created_at,updated_at\n"
	battles, summary, err := read(header+"1,u,,a,b;c,1,,\"Good, short\",5,5\n2,u,,b,a;c,-1,,,5,5\n"+header+"3,v,,b,a,-1,,,6,6\n4,v,,b,a,,,,7,7", Options{})
	require.NoError(t, err)
	assert.Equal(t, []string{"a|b|model_a", "a|c|model_a", "b|c|model_b", "b|a|model_b"}, brief(battles))
	assert.Equal(t, "v", battles[3].Voter)
	assert.Equal(t, [2]int{1, 1}, [2]int{summary.Mirrored, summary.Unpaired})
	assert.Contains(t, summary.Warnings[0], "do not say which turn")
}
