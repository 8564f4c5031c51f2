//go:build bench

package engine_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/tiltyard/tiltyard/internal/serving/engine/wire"
	"github.com/tiltyard/tiltyard/internal/serving/enginetest"
)

// prompts makes prompts that no cache can know, since each has a first token of its own.
type prompts struct {
	text []int32
	made atomic.Int32
}

func (p *prompts) fresh(length int) []int32 {
	return slices.Concat([]int32{1000 + p.made.Add(1)}, p.text[:length-1])
}

// target is an engine's address, and the processes whose CPU time counts.
type target struct {
	url  string
	pids []int
}

// complete sends both engines the same bare request. serving.Client would also ask llama-server for
// log-probabilities and a stream, which slow it.
func (on target) complete(prompt []int32, candidates, tokens int) error {
	body, err := json.Marshal(wire.CompletionRequest{
		Prompt: prompt, Candidates: candidates, MaxTokens: tokens, Temperature: 1, TopK: 40, TopP: 1, Seed: new(uint32(1)),
	})
	if err != nil {
		return err
	}
	req, err := http.NewRequest(http.MethodPost, on.url+"/completion", bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+enginetest.Key)
	req.Close = true
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if err != nil {
		return err
	}
	if full := bytes.Count(answer, []byte(`"stop_type":"limit"`)); full != candidates {
		return fmt.Errorf("%d of %d replies have their full length: %.300s", full, candidates, answer)
	}
	return nil
}

func (on target) cpuSeconds() (seconds float64, err error) {
	for _, pid := range on.pids {
		p, err := process.NewProcess(int32(pid))
		if err != nil {
			return 0, err
		}
		times, err := p.Times()
		if err != nil {
			return 0, err
		}
		seconds += times.User + times.System
	}
	return seconds, nil
}
