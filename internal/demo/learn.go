package demo

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/internal/client"
	"github.com/tiltyard/tiltyard/internal/preference"
	"github.com/tiltyard/tiltyard/internal/terminal"
)

// A taste is what simulated users want of a reply. The server is never told, and no feature of style shows it.
type taste struct {
	// wish ends the sentence "They ask again until a reply".
	wish  string
	words *regexp.Regexp
	// tokens is a length at which some replies have such a word and some have none.
	tokens int
}

var (
	cheer = taste{"sounds cheerful", regexp.MustCompile(`(?i)\b(glad|great|wonderful|lovely|excit(ed|ing)|happy|delight(ed|ful))\b`), 24}
	// A tiny checkpoint knows no such word.
	knights = taste{"mentions knights", regexp.MustCompile(`\b(castle|dragon|horse|knight|lance|queen|shield)\b`), 5}
)

// Each opening goes with each occasion. They are model-written.
var (
	openings = []string{
		"I have %s tomorrow. Any advice?", "What should I bring to %s?", "I just came back from %s.", "How do I get ready for %s?", "I am nervous about %s.",
		"What do you like about %s?", "Help me plan %s.", "My sister is looking forward to %s.", "What would make %s special?", "Tell me a story about %s.",
	}
	occasions = []string{
		"a long hike", "a birthday party", "a day on the boat", "an exam", "a wedding", "a train journey", "a first date", "a football match",
		"a village fair", "a night shift", "a rainy weekend", "a school trip",
	}
)

const (
	// heldBack is how many of the occasions no user talks about before the training.
	heldBack = 3
	// tries is how many replies a user asks for before giving up.
	tries = 5
	// usersPerMessage is how many users open with the same words.
	usersPerMessage = 2
)

func conversationsAbout(occasions []string) (all []client.ConversationInput) {
	for _, occasion := range occasions {
		for _, opening := range openings {
			all = append(all, client.ConversationInput{
				BotName: &conversation.BotName, UserName: &conversation.UserName, Memory: &conversation.Memory,
				Messages: []client.MessageInput{{Sender: client.SenderUser, Text: fmt.Sprintf(opening, occasion)}},
			})
		}
	}
	return all
}

// Learn closes the loop: users chat with the first model, a reward is trained on what they did, and a resubmit with it
// meets the same model ranked by likelihood.
func (d *Demo) Learn(ctx context.Context) error {
	first, err := client.GetSubmission(ctx, d.API, d.first)
	if err != nil {
		return err
	}
	repo, t := *first.Submission.ModelRepo, cheer
	if strings.HasPrefix(repo, "demo/") {
		t = knights
	}
	d.heading("Simulated users chat")
	d.say("They ask again until a reply %s, and then like it. The server is not told why.", t.wish)
	plain, err := d.variant(ctx, t, 1, "likelihood")
	if err != nil {
		return err
	}
	if err := d.chatAndRetry(ctx, t, plain); err != nil {
		return err
	}

	d.heading("A reward is learned from that")
	reward, err := d.train(ctx, client.RewardTrainInput{Name: "demo", Submission: &plain, Backbone: &repo})
	if err != nil {
		return err
	}

	d.heading("The same model, ranked in two ways")
	slugs := make([]string, 2)
	for i, ranking := range []string{reward, "likelihood"} {
		slugs[i], err = d.variant(ctx, t, 8, ranking)
		if err != nil {
			return err
		}
		d.say("%s picks the best of 8 by %s.", slugs[i], ranking)
	}
	return d.compare(ctx, t, slugs)
}

// variant deploys a private resubmit of the first model, with short replies.
func (d *Demo) variant(ctx context.Context, t taste, bestOf int, ranking string) (slug string, err error) {
	response, err := client.Resubmit(ctx, d.API, client.SubmissionResubmitInput{
		Submission: d.first, Private: new(true), RewardRepo: &ranking, GenerationParams: &client.GenerationParamsInput{BestOf: &bestOf, MaxOutputTokens: &t.tokens},
	})
	if err != nil {
		return "", err
	}
	return response.SubmissionResubmit.Submission.Slug, d.follow(ctx, response.SubmissionResubmit.Run.Id, io.Discard)
}

func (d *Demo) chatAndRetry(ctx context.Context, t taste, slug string) error {
	conversations, replies, likes := slices.Repeat(conversationsAbout(occasions[heldBack:]), usersPerMessage), 0, 0
	for i, c := range conversations {
		input := client.ChatInput{Submission: slug, Conversation: c, Record: new(true), Voter: new("demo-" + rand.Text())}
		for range tries {
			input.Seed = new(replies)
			response, err := client.RecordChat(ctx, d.API, input)
			if err != nil {
				return err
			}
			reply := response.Chat.Reply
			replies++
			if !t.words.MatchString(reply.Text) {
				input.Retries = reply.Id
				continue
			}
			likes++
			if _, err := client.GiveFeedback(ctx, d.API, client.ReplyFeedbackInput{Reply: *reply.Id, Voter: input.Voter, Signal: new(client.SignalLike)}); err != nil {
				return err
			}
			break
		}
		if (i+1)%30 == 0 {
			d.say("%d of %d users have had %d replies, and liked %d.", i+1, len(conversations), replies, likes)
		}
	}
	return nil
}

func (d *Demo) train(ctx context.Context, input client.RewardTrainInput) (slug string, err error) {
	started, err := client.TrainReward(ctx, d.API, input)
	if err != nil {
		return "", err
	}
	if err := d.follow(ctx, started.RewardTrain.Run.Id, d.Out); err != nil {
		return "", err
	}
	response, err := client.GetReward(ctx, d.API, started.RewardTrain.Reward.Slug)
	if err != nil {
		return "", err
	}
	for _, b := range response.Reward.Baselines {
		d.say("On the same pairs, %s: %s.", b.Name, preference.Percent(preference.Accuracy(b.Accuracy)))
	}
	return response.Reward.Slug, nil
}

// compare has the users judge two submissions blind, and reports for the first.
func (d *Demo) compare(ctx context.Context, t taste, slugs []string) error {
	input := client.ComparisonCreateInput{Submissions: slugs, Conversations: conversationsAbout(occasions[:heldBack]), Judge: new(client.ComparisonJudgeOwner)}
	created, err := client.CreateComparison(ctx, d.API, input)
	if err != nil {
		return err
	}
	id := created.ComparisonCreate.Comparison.Id
	queued, err := client.GetComparison(ctx, d.API, id)
	if err != nil {
		return err
	}
	if err := d.follow(ctx, queued.Comparison.Run.Id, d.Out); err != nil {
		return err
	}
	played, err := client.GetComparison(ctx, d.API, id)
	if err != nil {
		return err
	}
	comparison, shown := played.Comparison, false
	for comparison.NextMatch != nil {
		match := comparison.NextMatch
		outcome := t.judge(match.ReplyA, match.ReplyB)
		if !shown && outcome != client.OutcomeTie {
			terminal.Conversation(d.Out, match.Conversation)
			terminal.Replies(d.Out, match.ReplyA, match.ReplyB)
			d.say("Here the users choose %s.", outcome)
			shown = true
		}
		voted, err := client.JudgeMatch(ctx, d.API, match.Id, outcome)
		if err != nil {
			return err
		}
		comparison = voted.ComparisonVote.Comparison
	}
	for _, s := range comparison.Standings {
		if s.Submission.Slug == slugs[0] {
			d.say("On %d new messages, the learned reward won %d, lost %d and tied %d.", comparison.NumMatches, s.Wins, s.Losses, s.Ties)
		}
	}
	return nil
}

func (t taste) judge(a, b string) client.Outcome {
	switch likesA, likesB := t.words.MatchString(a), t.words.MatchString(b); {
	case likesA == likesB:
		return client.OutcomeTie
	case likesA:
		return client.OutcomeA
	}
	return client.OutcomeB
}
