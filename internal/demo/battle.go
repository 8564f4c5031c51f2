package demo

import (
	"context"
	"crypto/rand"
	"errors"
	"io"

	"github.com/tiltyard/tiltyard/internal/client"
	"github.com/tiltyard/tiltyard/internal/terminal"
)

var conversation = client.Conversation{
	BotName: "Rosa", UserName: "Sam", Memory: "Rosa runs a small bakery by the sea. She is cheerful, and loves to talk about bread.",
	Messages: []client.ConversationMessagesMessage{
		{Sender: client.SenderBot, Text: "Good morning, Sam! The first loaves have just come out of the oven."},
		{Sender: client.SenderUser, Text: "It smells wonderful. What should I take to a picnic on the beach?"},
	},
}

// battle returns a battle that has its vote.
func (d *Demo) battle(ctx context.Context) (*client.Battle, error) {
	d.heading("A blind battle")
	terminal.Conversation(d.Out, conversation)
	input := client.ConversationInput{BotName: &conversation.BotName, UserName: &conversation.UserName, Memory: &conversation.Memory}
	for _, message := range conversation.Messages {
		input.Messages = append(input.Messages, client.MessageInput(message))
	}
	// Battles that were left without a vote count against their voter, so each showing has its own.
	voter := new("demo-" + rand.Text())
	opened, err := client.CreateBattle(ctx, d.API, client.BattleCreateInput{Voter: voter, Conversation: input, Shareable: true})
	if err != nil {
		return nil, err
	}
	battle := opened.BattleCreate.Battle
	a, b := terminal.Or(battle.ReplyA, ""), terminal.Or(battle.ReplyB, "")
	terminal.Replies(d.Out, a, b)

	outcome, err := d.choose(ctx, a, b)
	if err != nil {
		return nil, err
	}
	voted, err := client.Vote(ctx, d.API, battle.Id, voter, outcome)
	if client.Refused(err, client.ErrorCodeExpired) {
		d.say("That battle has expired meanwhile, so here is another.")
		return d.battle(ctx)
	} else if err != nil {
		return nil, err
	}
	battle = voted.BattleVote.Battle
	d.say("A was %s, and B was %s.", battle.SubmissionA.Slug, battle.SubmissionB.Slug)
	return battle, nil
}

func (d *Demo) choose(ctx context.Context, a, b string) (client.Outcome, error) {
	if terminal.Is(d.In) && terminal.Is(d.Out) {
		if outcome, err := terminal.NewInput(d.In, d.Out).Vote(ctx); !errors.Is(err, io.EOF) {
			return outcome, err
		}
	}
	outcome := client.OutcomeA
	if len(b) > len(a) {
		outcome = client.OutcomeB
	}
	d.say("Nobody is there to ask, so the demo votes for the longer reply, %s.", outcome)
	return outcome, nil
}

// leaderboard prints the board once it has taken the vote in.
func (d *Demo) leaderboard(ctx context.Context, battle *client.Battle) error {
	if battle.UnratedReason != nil {
		d.say("This vote is stored but not rated: %s.", *battle.UnratedReason)
	}
	board, err := d.API.AwaitBoard(ctx, func(b client.Board) bool { return len(b.Edges) > 0 || battle.UnratedReason != nil })
	if err != nil {
		return err
	}
	d.heading("The leaderboard")
	return terminal.Leaderboard(d.Out, board.Rows(), board.Groups)
}
