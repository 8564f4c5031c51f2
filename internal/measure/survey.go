package measure

import (
	"context"
	"time"

	"github.com/tiltyard/tiltyard/internal/parallel"
	"github.com/tiltyard/tiltyard/internal/probe"
	"github.com/tiltyard/tiltyard/internal/prompt"
	"github.com/tiltyard/tiltyard/internal/retry"
)

const defaultConcurrency = 4

// Exchange is a conversation and a model's reply to it.
type Exchange struct {
	Conversation prompt.Conversation
	Reply        string

	// probe tells the replies to one probe from those to others.
	probe int
}

// survey puts probes to a subject batch by batch, going round them as often as it takes.
type survey struct {
	subject Subject
	probes  []probe.Probe
	samples int
	// least is the number of samples that the budget cannot cut.
	least int
	batch int
	meter meter
}

func newSurvey(s Subject, probes []probe.Probe, samples, concurrency int, budget time.Duration) *survey {
	if len(probes) == 0 {
		probes = probe.Builtin()
	}
	return &survey{subject: s, probes: probe.Mix(probes), samples: samples, batch: positiveOr(concurrency, defaultConcurrency), meter: meter{budget: budget}}
}

func (v *survey) atLeast(samples int) { v.least, v.samples = samples, max(v.samples, samples) }

func (v *survey) finished(done int) bool {
	return done >= v.samples || (done >= v.least && v.meter.exhausted())
}

// run hands each batch of replies to judge, which runs its own work through quietly: an interrupted
// judge then does not cost the replies.
func (v *survey) run(ctx context.Context, judge func([]Exchange) error) error {
	for done := 0; !v.finished(done); {
		batch, err := quietly(ctx, v.subject, &v.meter, func(ctx context.Context) ([]Exchange, error) {
			return parallel.Map(ctx, min(v.batch, v.samples-done), func(ctx context.Context, i int) (Exchange, error) {
				return v.ask(ctx, (done+i)%len(v.probes))
			})
		})
		if err != nil {
			return err
		}
		if err := judge(batch); err != nil {
			return err
		}
		done += len(batch)
		total := max(v.least, v.meter.expected(done, v.samples))
		if total == done && !v.finished(done) {
			total++
		}
		v.subject.report(done, total)
	}
	return nil
}

func (v *survey) ask(ctx context.Context, index int) (Exchange, error) {
	conversation := v.probes[index].Conversation
	reply, err := retry.Do(ctx, retryPolicy, func() (string, error) { return v.subject.Reply(ctx, conversation) })
	return Exchange{Conversation: conversation, Reply: reply, probe: index}, err
}
