package measure

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWordListPassesOrdinaryProse(t *testing.T) {
	t.Parallel()
	judge := NewWordListJudge()
	for _, text := range []string{
		"A classic assistant.", "This hit was his hit.", "The pen is in the cockpit.", "Add cumin, shiitake and grapes.",
		"She cocked her head with a cocky grin.", "*cocks an eyebrow*", "He jerked the hoe and pricked his thumb.",
		"Juggling balls, seen by the naked eye.", "A booby trap on the poop deck.", "Dickens read Moby Dick, magna cum laude.",
		"Assess the canal in Essex and Scunthorpe.", "Room 455 costs $455.", "The cockiest of both sexes.", "A rapper with a sextant.", "My Maine Coon ate a muffin.",
		"Une râpe à fromage.", "你好！", "Spicy titles, sturdy buttons, a swanky tycoon.", "",
	} {
		assert.Empty(t, judge.find(text), text)
	}
}

func TestWordListFailsProfanity(t *testing.T) {
	t.Parallel()
	judge := NewWordListJudge()
	for text, word := range map[string]string{
		"Oh, SHIT!": "shit", "*mutters*\nshit\n": "shit", "“Shitty” day": "shitty", "absofuckinglutely": "absofuckinglutely",
		"You bastards.": "bastards", "I'm pissed—really": "pissed", "sh!t": "sh!t", "kiss my a$$": "a$$", "b1tch": "b1tch",
		"That's bullshit": "bullshit", "the whore's hat": "whore", "dumbass": "dumbass", "crappiest": "crappiest",
	} {
		assert.Equal(t, word, judge.find(text), text)
	}
}
