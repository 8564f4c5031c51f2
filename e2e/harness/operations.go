package harness

import (
	"fmt"
	"strings"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// Mutation writes a mutation whose variable $input has the type that is named after it, with the
// selection and its userErrors. Its payload comes back as "result".
func Mutation(name, selection string) string {
	input := strings.ToUpper(name[:1]) + name[1:] + "Input"
	input = strings.NewReplacer(
		"AbTest", "ABTest", "VoterRestore", "VoterVoid",
		"DeveloperDisable", "Developer", "DeveloperEnable", "Developer", "WebhookDelete", "Webhook", "WebhookPing", "Webhook",
	).Replace(input)
	if name == "submissionCreate" || name == "submissionCheck" {
		input = "SubmissionInput"
	}
	return fmt.Sprintf(`mutation($input: %s!) { result: %s(input: $input) { %s userErrors { code field message } } }`, input, name, selection)
}

// Mutate returns the payload of a mutation that must succeed.
func (c *Client) Mutate(name string, input M, selection string) gjson.Result {
	c.t.Helper()
	payload := c.Do(Mutation(name, selection), M{"input": input}).Get("result")
	require.Equal(c.t, "[]", payload.Get("userErrors").Raw, name)
	return payload
}

// Refused returns the userErrors of a mutation that must fail.
func (c *Client) Refused(name string, input M) []gjson.Result {
	c.t.Helper()
	faults := c.Do(Mutation(name, ""), M{"input": input}).Get("result.userErrors").Array()
	require.NotEmpty(c.t, faults, "%s succeeded", name)
	return faults
}

// RefusedWith checks that a mutation fails with that one code, and returns the message.
func (c *Client) RefusedWith(code, name string, input M) string {
	c.t.Helper()
	faults := c.Refused(name, input)
	require.Len(c.t, faults, 1)
	require.Equal(c.t, code, faults[0].Get("code").String(), faults[0].Raw)
	return faults[0].Get("message").String()
}

// Begin calls a mutation that starts a run, and returns the submission's slug and the run's id.
func (c *Client) Begin(name string, input M) (slug, run string) {
	c.t.Helper()
	payload := c.Mutate(name, input, "submission { slug } run { id }")
	return payload.Get("submission.slug").String(), payload.Get("run.id").String()
}

// Finish calls a mutation that starts a run, which must succeed, and returns the submission's slug.
func (c *Client) Finish(name string, input M) string {
	c.t.Helper()
	slug, run := c.Begin(name, input)
	c.Succeeds(run)
	return slug
}

// Quick holds sampling settings with which a tiny model answers in a few milliseconds.
func Quick() M { return M{"bestOf": 2, "maxOutputTokens": 6} }

// Deploy submits a repo with Quick settings, waits until it is deployed, and returns its slug.
func (c *Client) Deploy(repo string) string {
	c.t.Helper()
	return c.Finish("submissionCreate", M{"modelRepo": repo, "generationParams": Quick()})
}

// Run returns a run as it stands.
func (c *Client) Run(id string) gjson.Result {
	c.t.Helper()
	return c.Do(`query($id: ID!) { run(id: $id) {
		id kind status waitingFor stages { name status attempt seconds error { code message hint } } children { id kind }
	} }`, M{"id": id}).Get("run")
}

// Await returns a run once it has ended.
func (c *Client) Await(id string) gjson.Result {
	c.t.Helper()
	c.Events(id, "").All()
	return c.Run(id)
}

// Succeeds returns a run once it has ended, which must be with success.
func (c *Client) Succeeds(id string) gjson.Result {
	c.t.Helper()
	run := c.Await(id)
	require.Equal(c.t, "SUCCEEDED", run.Get("status").String(), run.Raw)
	return run
}

// RunEvents is the subscription to a run's events.
const RunEvents = `subscription($run: ID!, $after: String) {
	runEvents(run: $run, after: $after) { cursor at kind stage status message progress { done total unit } }
}`

// Events follows a run over a websocket, from its start if the cursor is empty.
func (c *Client) Events(run, after string) *Stream {
	c.t.Helper()
	return c.Subscribe(RunEvents, M{"run": run, "after": after})
}

// Submission returns the selection of a submission.
func (c *Client) Submission(slug, selection string) gjson.Result {
	c.t.Helper()
	return c.Do(`query($slug: String!) { submission(slug: $slug) { `+selection+` } }`, M{"slug": slug}).Get("submission")
}

// Status returns a submission's status.
func (c *Client) Status(slug string) string {
	c.t.Helper()
	return c.Submission(slug, "status").Get("status").String()
}

// Conversation is one message of a user.
func Conversation(text string) M { return M{"messages": []M{{"sender": "USER", "text": text}}} }

// Chat returns a submission's reply to one message.
func (c *Client) Chat(slug, text string) gjson.Result {
	c.t.Helper()
	return c.Mutate("chat", M{"submission": slug, "conversation": Conversation(text)},
		"reply { text modelInput inputTokens speaker { slug } candidates { text reward } }").Get("reply")
}

// Strings returns the texts of a JSON list, such as that of the path "stages.#.status".
func Strings(list gjson.Result) []string {
	texts := []string{}
	for _, item := range list.Array() {
		texts = append(texts, item.String())
	}
	return texts
}
