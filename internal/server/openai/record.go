package openai

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tiltyard/tiltyard/internal/arena/feedback"
	"github.com/tiltyard/tiltyard/internal/chat"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/server/gate"
	"github.com/tiltyard/tiltyard/internal/viewer"
)

// notRecordedHeader says why a request with store was answered and not recorded.
const notRecordedHeader = "Tiltyard-Not-Recorded"

// endUser has OpenAI's fields for the user of an app. Clients fill them with numbers too.
type endUser struct {
	User             json.RawMessage `json:"user"`
	SafetyIdentifier json.RawMessage `json:"safety_identifier"`
}

// voter passes over the user of a key or token that acts for one voter only, since clients send it unasked.
func (u endUser) voter(ctx context.Context) *string {
	if v := viewer.From(ctx); v.IsToken() || v.Role == viewer.Developer {
		return nil
	}
	return new(cmp.Or(gjson.ParseBytes(u.User).String(), gjson.ParseBytes(u.SafetyIdentifier).String()))
}

// storing has the fields with which a request asks to be recorded. They are read only if store is true.
type storing struct {
	endUser
	Store    json.RawMessage `json:"store"`
	Metadata json.RawMessage `json:"metadata"`
}

// recording returns nil for a chat that is not to be recorded.
func (a API) recording(ctx context.Context, w http.ResponseWriter, req storing) *feedback.Recording {
	if gjson.ParseBytes(req.Store).Type != gjson.True {
		return nil
	}
	voter := req.voter(ctx)
	if voter != nil && *voter == "" && viewer.From(ctx).Role == viewer.Frontend {
		// Clients that set store by habit must still get their reply, and text with no voter could not be erased.
		w.Header().Set(notRecordedHeader, "A FRONTEND key must name the end user in user.")
		return nil
	}
	metadata := gjson.ParseBytes(req.Metadata)
	return a.Feedback.Record(feedback.RecordInput{
		Voter: voter, Tags: tagsOf(metadata.Get("tags")), Shareable: metadata.Get("shareable").Bool(),
		Retries: new(metadata.Get("retries").String()), Follows: new(metadata.Get("follows").String()),
	})
}

// tagsOf reads a list, or a text with commas, which is all that OpenAI's metadata can hold.
func tagsOf(value gjson.Result) (tags []string) {
	if value.IsArray() {
		for _, item := range value.Array() {
			tags = append(tags, item.String())
		}
		return tags
	}
	for tag := range strings.SplitSeq(value.String(), ",") {
		if strings.TrimSpace(tag) != "" {
			tags = append(tags, tag)
		}
	}
	return tags
}

// GiveFeedback answers POST /v1/chat/completions/{id}/feedback, which is not one of OpenAI's routes.
func (a API) GiveFeedback(w http.ResponseWriter, r *http.Request) error {
	var req struct {
		endUser
		Signal    string  `json:"signal"`
		Text      *string `json:"text"`
		Shareable *bool   `json:"shareable"`
	}
	if err := chat.Allowed(r.Context()); err != nil {
		return err
	}
	if err := a.Gate.ReadJSON(r, &req); err != nil {
		return err
	}
	voter := req.voter(r.Context())
	if voter != nil && *voter == "" && viewer.From(r.Context()).Role == viewer.Frontend {
		return fault.New(fault.InvalidInput, "A FRONTEND key acts for an end user, and none is named.").WithHint("Set user as in the completion.").At("user")
	}
	reply, err := a.Feedback.Give(r.Context(), feedback.Input{
		Reply: r.PathValue("id"), Voter: voter, Signal: new(feedback.Signal(strings.ToUpper(req.Signal))), Text: req.Text, Shareable: req.Shareable,
	})
	if err != nil {
		return err
	}
	gate.WriteJSON(w, "application/json", http.StatusOK, object{
		"id": reply.ID, "object": "chat.completion.feedback", "liked": reply.Liked, "disliked": reply.Disliked, "edited": reply.Edited, "shareable": reply.Shareable,
	})
	return nil
}
