// Package feedbacktest records chats for tests, with no model to answer them.
package feedbacktest

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/ent"
	entsub "github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/arena/feedback"
	"github.com/tiltyard/tiltyard/internal/chat"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/store"
	"github.com/tiltyard/tiltyard/internal/store/storetest"
	"github.com/tiltyard/tiltyard/internal/submission"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// Fixture is an app that chats with one submission of a developer.
type Fixture struct {
	*feedback.Service
	DB          *store.DB
	Submissions *submission.Service
	Submission  *ent.Submission
	// App and Owner have their viewers.
	App, Owner context.Context

	t testing.TB
}

// New returns a Fixture on an empty database.
func New(t testing.TB) *Fixture {
	t.Helper()
	db := storetest.Open(t)
	f := &Fixture{
		DB: db, Submissions: submission.New(db, nil, nil, nil, submission.Config{}), t: t,
		App: storetest.Developer(t, db, "app", viewer.Frontend), Owner: storetest.Developer(t, db, "owner", viewer.Developer),
	}
	f.Service = feedback.New(db, f.Submissions, 1000)
	f.Submission = storetest.Submission(f.Owner, t, db, "baker", entsub.StatusDEPLOYED)
	return f
}

// Conversation has the user and the bot speak in turn.
func Conversation(messages ...string) (c prompt.Conversation) {
	for i, text := range messages {
		c.Messages = append(c.Messages, prompt.Message{Sender: []prompt.Sender{prompt.User, prompt.Bot}[i%2], Text: text})
	}
	return c
}

// Record stores a reply to the messages for one of the app's voters, and returns its id.
func (f *Fixture) Record(voter, text string, in feedback.RecordInput, messages ...string) string {
	f.t.Helper()
	in.Voter = &voter
	recording := f.Service.Record(in)
	require.NoError(f.t, recording.Begin(f.App, Conversation(messages...)))
	require.NoError(f.t, recording.Store(f.App, &chat.Reply{Submission: f.Submission, Speaker: f.Submission, Text: text}))
	return recording.ID
}

// Signal gives a voter's feedback.
func (f *Fixture) Signal(voter, reply string, signal feedback.Signal) {
	f.t.Helper()
	_, err := f.Give(f.App, feedback.Input{Reply: reply, Voter: &voter, Signal: &signal})
	require.NoError(f.t, err)
}
