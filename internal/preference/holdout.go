package preference

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/rating"
)

// minVoters is the fewest voters of whom some can be held out.
const minVoters = 5

// leastSeparated is 1 over the share of the training pairs that must be left after holdout.separate.
const leastSeparated = 4

// grouping gives each pair the number of its group.
type grouping []int

// groupBy numbers the keys in their own order, so that the order of the pairs decides nothing. A zero key is a group
// of its own.
func groupBy(pairs []Pair, keyOf func(Pair) Key) grouping {
	keys, order := make([]Key, len(pairs)), indexesTo(len(pairs))
	for i, p := range pairs {
		keys[i] = keyOf(p)
	}
	slices.SortStableFunc(order, func(a, b int) int { return bytes.Compare(keys[a][:], keys[b][:]) })
	groups, next := make(grouping, len(pairs)), -1
	for place, i := range order {
		if keys[i] == (Key{}) || place == 0 || keys[i] != keys[order[place-1]] {
			next++
		}
		groups[i] = next
	}
	return groups
}

// join returns the groups that are left once those with a pair in common are one.
func (g grouping) join(other grouping) grouping {
	parents := indexesTo(len(g))
	root := func(group int) int {
		for parents[group] != group {
			parents[group] = parents[parents[group]]
			group = parents[group]
		}
		return group
	}
	met := map[int]int{}
	for i, group := range g {
		if earlier, ok := met[other[i]]; ok {
			a, b := root(earlier), root(group)
			parents[max(a, b)] = min(a, b)
		}
		met[other[i]] = group
	}
	joined := make(grouping, len(g))
	for i, group := range g {
		joined[i] = root(group)
	}
	return joined
}

// sizes counts some of the pairs by group.
func (g grouping) sizes(indexes []int) map[int]int {
	sizes := map[int]int{}
	for _, i := range indexes {
		sizes[g[i]]++
	}
	return sizes
}

// deal gives each group of some pairs a fold, the largest first and each to the emptiest fold.
func (g grouping) deal(indexes []int, folds int) (foldOf map[int]int, fullest int) {
	sizes := g.sizes(indexes)
	groups := slices.SortedFunc(maps.Keys(sizes), func(a, b int) int { return cmp.Or(sizes[b]-sizes[a], a-b) })
	foldOf, filled := map[int]int{}, make([]int, folds)
	for _, group := range groups {
		foldOf[group] = slices.Index(filled, slices.Min(filled))
		filled[foldOf[group]] += sizes[group]
	}
	return foldOf, slices.Max(filled)
}

func indexesTo(count int) []int {
	indexes := make([]int, count)
	for i := range indexes {
		indexes[i] = i
	}
	return indexes
}

// holdout knows which pairs must not stand on both sides of a split.
type holdout struct {
	// prompts groups the pairs that answer the same text.
	prompts grouping
	// sources groups those of one chat and, if holdsVoters is set, of one voter.
	sources grouping
	// linked joins both.
	linked grouping
	// A pair from two turns is grouped by its chosen reply's alone: groups that it joined would soon be all of a voter's chats.
	turns []turns
	// sharesTurns is set where holding out the second turns too would leave too little to learn from.
	sharesTurns   bool
	holdsVoters   bool
	voters        int
	conversations int
}

func newHoldout(pairs []Pair) holdout {
	all := indexesTo(len(pairs))
	h := holdout{prompts: groupBy(pairs, promptKey), sources: groupBy(pairs, chatKey)}
	h.conversations = min(len(h.prompts.sizes(all)), len(h.sources.sizes(all)))
	voters := map[string]bool{}
	withVoters := h.sources.join(groupBy(pairs, func(p Pair) Key {
		if p.Voter == "" {
			return Key{}
		}
		voters[p.Voter] = true
		return hashOf(p.Voter)
	}))
	h.voters, h.holdsVoters = len(voters), len(withVoters.sizes(all)) >= minVoters
	if h.holdsVoters {
		h.sources = withVoters
	}
	h.linked = h.sources.join(h.prompts)
	for _, p := range pairs {
		h.turns = append(h.turns, turnsOf(p))
	}
	sharing := h
	sharing.sharesTurns = true
	h.sharesTurns = leastSeparated*trainedOn(h.splits(all, folds)) < trainedOn(sharing.splits(all, folds))
	return h
}

func trainedOn(splits []split) (pairs int) {
	for _, s := range splits {
		pairs += len(s.train)
	}
	return pairs
}

type turn struct{ chat, prompt Key }

// turns are where the two replies of a pair were given, which is mostly the same.
type turns struct{ chosen, rejected turn }

func turnsOf(p Pair) turns {
	chosen := turn{chatKey(p), promptKey(p)}
	if p.RejectedConversation == nil {
		return turns{chosen, chosen}
	}
	other := Pair{Conversation: *p.RejectedConversation, Chat: p.RejectedChat, Chosen: p.Rejected}
	return turns{chosen, turn{chatKey(other), promptKey(other)}}
}

func promptKey(p Pair) Key {
	texts := []string{canonical(p.Conversation.Memory)}
	for _, m := range p.Conversation.Messages {
		texts = append(texts, canonical(m.Text))
	}
	if slices.Max(texts) == "" {
		// The replies are all that there is to recognize.
		return hashOf(min(p.Chosen, p.Rejected), max(p.Chosen, p.Rejected))
	}
	return hashOf(texts)
}

// chatKey knows a chat without a name by its persona and its messages up to the bot's first answer. In a pair from
// the first turn, that answer is the chosen reply, from which the chat went on.
func chatKey(p Pair) Key {
	if p.Chat != "" {
		return hashOf(p.Chat)
	}
	opening, asked := []string{canonical(p.Conversation.Memory)}, false
	for _, m := range p.Conversation.Messages {
		opening = append(opening, canonical(m.Text))
		if asked && m.Sender == prompt.Bot {
			return hashOf(opening)
		}
		asked = asked || m.Sender == prompt.User
	}
	return hashOf(append(opening, canonical(p.Chosen)))
}

// split is pairs to learn from and pairs to test on, which share no chat, prompt or voter.
type split struct{ train, test []int }

// splits tests each of some pairs once.
//
// Where voters and prompts link most pairs to one another, as when everybody opens with "Hi", there are no separate
// groups to deal into folds. Sources are then dealt into rows and prompts into columns, and each cell is tested on
// what was learned outside its row and its column.
func (h holdout) splits(indexes []int, folds int) []split {
	rows, columns := h.linked, h.linked
	if _, fullest := h.linked.deal(indexes, folds); fullest*folds > 2*len(indexes) {
		rows, columns = h.sources, h.prompts
	}
	rowOf, _ := rows.deal(indexes, folds)
	columnOf, _ := columns.deal(indexes, folds)
	var splits []split
	for cell := range folds * folds {
		var s split
		for _, i := range indexes {
			switch inRow, inColumn := rowOf[rows[i]] == cell/folds, columnOf[columns[i]] == cell%folds; {
			case inRow && inColumn:
				s.test = append(s.test, i)
			case !inRow && !inColumn:
				s.train = append(s.train, i)
			}
		}
		if len(s.test) > 0 {
			splits = append(splits, h.separate(s))
		}
	}
	return splits
}

// separate takes out of the training what the second turn of a pair still ties to the test. The prompts of the test's
// rejected replies stay in: they are not dealt into folds, and where prompts repeat they would be nearly all.
func (h holdout) separate(s split) split {
	if h.sharesTurns {
		return s
	}
	tested := map[Key]bool{}
	for _, i := range s.test {
		t := h.turns[i]
		tested[t.chosen.chat], tested[t.chosen.prompt], tested[t.rejected.chat] = true, true, true
	}
	s.train = slices.DeleteFunc(s.train, func(i int) bool {
		t := h.turns[i]
		return tested[t.chosen.chat] || tested[t.rejected.chat] || tested[t.rejected.prompt]
	})
	return s
}

// tallies adds up a value of some pairs by source and by prompt, since either may make pairs alike.
func (h holdout) tallies(indexes []int, value func(pair int) float64) (bySource, byPrompt *rating.ShareTally) {
	bySource, byPrompt = &rating.ShareTally{}, &rating.ShareTally{}
	for _, i := range indexes {
		bySource.Add(strconv.Itoa(h.sources[i]), value(i))
		byPrompt.Add(strconv.Itoa(h.prompts[i]), value(i))
	}
	return bySource, byPrompt
}

// accuracy is the share of margins above 0, with the wider of the two intervals. A margin of 0 is half right.
func (h holdout) accuracy(margins []float64) Accuracy {
	bySource, byPrompt := h.tallies(indexesTo(len(margins)), func(i int) float64 { return credit(margins[i]) })
	a, b := bySource.Share(), byPrompt.Share()
	return Accuracy{Value: a.Value, Low: min(a.Low, b.Low), High: max(a.High, b.High)}
}

func credit(margin float64) float64 { return float64(cmp.Compare(margin, 0)+1) / 2 }
