// Package openai lets OpenAI's clients chat with deployed submissions.
package openai

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/ent"
	"github.com/tiltyard/tiltyard/ent/submission"
	"github.com/tiltyard/tiltyard/internal/arena/feedback"
	"github.com/tiltyard/tiltyard/internal/chat"
	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/server/gate"
	"github.com/tiltyard/tiltyard/internal/store"
)

// API answers the routes under /v1.
type API struct {
	DB       *store.DB
	Chat     *chat.Service
	Feedback *feedback.Service
	Gate     *gate.Gate
}

type model struct {
	ID      string `json:"id"`
	Object  string `json:"object"`
	Created int64  `json:"created"`
	OwnedBy string `json:"owned_by"`
}

// models lists the deployed submissions that the viewer may see, under their slugs and their aliases.
func (a API) models(r *http.Request) ([]model, error) {
	if err := chat.Allowed(r.Context()); err != nil {
		return nil, err
	}
	deployed, err := a.DB.Read.Submission.Query().Where(submission.StatusIn(submission.StatusDEPLOYED, submission.StatusPROTECTED)).
		WithDeveloper().WithAliases().All(r.Context())
	if err != nil {
		return nil, fmt.Errorf("list the deployed submissions: %w", err)
	}
	models := []model{}
	add := func(name string, sub *ent.Submission) {
		models = append(models, model{ID: name, Object: "model", Created: sub.CreatedAt.Unix(), OwnedBy: sub.Edges.Developer.UID})
	}
	for _, sub := range deployed {
		add(sub.Slug, sub)
		for _, alias := range sub.Edges.Aliases {
			add(alias.Name, sub)
		}
	}
	slices.SortFunc(models, func(a, b model) int { return strings.Compare(a.ID, b.ID) })
	return models, nil
}

// Models answers GET /v1/models.
func (a API) Models(w http.ResponseWriter, r *http.Request) error {
	models, err := a.models(r)
	if err != nil {
		return err
	}
	gate.WriteJSON(w, "application/json", http.StatusOK, map[string]any{"object": "list", "data": models})
	return nil
}

// Model answers GET /v1/models/{model}.
func (a API) Model(w http.ResponseWriter, r *http.Request) error {
	models, err := a.models(r)
	if err != nil {
		return err
	}
	name := r.PathValue("model")
	i := slices.IndexFunc(models, func(m model) bool { return m.ID == name })
	if i < 0 {
		return fault.New(fault.NotFound, "There is no deployed submission or alias %.80q.", name).At("model")
	}
	gate.WriteJSON(w, "application/json", http.StatusOK, models[i])
	return nil
}

// Unknown answers the rest of OpenAI's routes.
func Unknown(http.ResponseWriter, *http.Request) error {
	return fault.New(fault.NotFound, "This server has only GET /v1/models and POST /v1/chat/completions of OpenAI's routes.")
}

// Refuse answers with an error in OpenAI's shape.
func Refuse(w http.ResponseWriter, r *http.Request, err error) {
	status, f := gate.Refusal(w, r, err)
	if status == http.StatusConflict {
		w.Header().Set("X-Should-Retry", "false") // OpenAI's clients take 409 for a passing lock.
	}
	gate.WriteJSON(w, "application/json", status, failure(f))
}

// params has OpenAI's names for the inputs that the chat service blames.
var params = map[string]string{
	"submission": "model", "conversation": "messages", "voter": "user", "tags": "metadata.tags", "retries": "metadata.retries", "follows": "metadata.follows",
}

func failure(f *fault.Error) map[string]any {
	kind, code := "server_error", strings.ToLower(string(f.Code))
	switch f.Code {
	case fault.Unauthenticated:
		kind = "authentication_error"
	case fault.Forbidden:
		kind = "permission_error"
	case fault.RateLimited:
		kind = "rate_limit_error"
	case fault.InvalidInput, fault.OutOfRange, fault.LimitExceeded, fault.InvalidState, fault.NotFound, fault.FilteredReply:
		kind = "invalid_request_error"
	}
	var param any
	if first, _, _ := strings.Cut(f.Field, "."); params[first] != "" {
		param = params[first]
	} else if f.Field != "" {
		param = f.Field
	}
	if f.Code == fault.NotFound && param == "model" {
		code = "model_not_found"
	}
	return map[string]any{"error": map[string]any{"message": f.Error(), "type": kind, "param": param, "code": code}}
}
