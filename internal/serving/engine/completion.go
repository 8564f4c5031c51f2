package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"

	"github.com/tiltyard/tiltyard/internal/serving/engine/reply"
	"github.com/tiltyard/tiltyard/internal/serving/engine/sample"
	"github.com/tiltyard/tiltyard/internal/serving/engine/schedule"
	"github.com/tiltyard/tiltyard/internal/serving/engine/wire"
)

func (e *Engine) complete(w http.ResponseWriter, r *http.Request) error {
	req := wire.CompletionRequest{Candidates: 1, Temperature: 1, TopP: 1, RepeatPenalty: 1}
	if err := readBody(w, r, &req); err != nil {
		return err
	}
	if err := e.checkCompletion(req); err != nil {
		return err
	}
	if req.Stream {
		return e.stream(r.Context(), w, &req)
	}
	results, err := e.generate(r.Context(), &req, nil)
	if err != nil {
		return err
	}
	if len(results) == 1 {
		return respond(w, results[0])
	}
	return respond(w, results)
}

func (e *Engine) generate(ctx context.Context, req *wire.CompletionRequest, pieces chan string) ([]wire.Completion, error) {
	seed := rand.Uint64()
	if req.Seed != nil {
		seed = uint64(*req.Seed)
	}
	// The last token of a reply is sampled but never decoded.
	job := schedule.Job{Prefix: req.Prompt, BranchCells: req.MaxTokens - 1, FromOutput: true}
	candidates := make([]*candidate, req.Candidates)
	sampling := samplingOf(req)
	for i := range candidates {
		candidates[i] = &candidate{engine: e, request: req, sampler: sample.New(sampling, seed, i, &e.scratch), text: reply.New(req.Stop), pieces: pieces}
		job.Branches = append(job.Branches, candidates[i])
	}
	usage, err := e.scheduler.Do(ctx, job)
	if err != nil {
		return nil, err
	}
	results := make([]wire.Completion, len(candidates))
	for i, c := range candidates {
		results[i] = c.result()
		results[i].Index, results[i].Timings.Reused = i, usage.Reused
	}
	return results, nil
}

// stream sends one candidate as server-sent events. The response begins with the first text, so a
// refusal still gets its own status.
func (e *Engine) stream(ctx context.Context, w http.ResponseWriter, req *wire.CompletionRequest) error {
	var (
		results []wire.Completion
		err     error
	)
	pieces := make(chan string, req.MaxTokens)
	go func() {
		defer close(pieces)
		results, err = e.generate(ctx, req, pieces)
	}()
	sent := 0
	for piece := range pieces {
		if piece != "" {
			sendEvent(w, wire.Completion{Content: piece})
			sent += len(piece)
		}
	}

	switch {
	case err != nil && sent == 0:
		return err
	case err != nil:
		sendEvent(w, wire.Completion{Error: describe(err)})
	default:
		results[0].Content = results[0].Content[sent:]
		sendEvent(w, results[0])
	}
	return nil
}

// sendEvent ignores a failed write, since that also cancels the request's context.
func sendEvent(w http.ResponseWriter, event wire.Completion) {
	encoded, _ := json.Marshal(event)
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: %s\n\n", encoded)
	_ = http.NewResponseController(w).Flush()
}
