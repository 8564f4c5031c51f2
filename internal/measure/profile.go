package measure

import (
	"context"
	"fmt"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/fault"
)

// ProfileOptions are the settings of Profile. A zero field takes its default.
type ProfileOptions struct {
	// Target is the mean latency at which throughput is reported. The default is 3.7 s.
	Target time.Duration
	// MaxConcurrency is the highest level tried. The default is 64.
	MaxConcurrency int
	// Samples is how many requests to time at each level. The default is 20; with far fewer the p90
	// is little more than the slowest request.
	Samples int
	// Budget is the working time after which no new round starts. The default is 5 minutes.
	Budget time.Duration
}

// Profile measures latency and throughput at rising concurrency. The caller fills in the hardware.
//
// It first gives each level one round, and then adds rounds where samples are fewest, so that a
// short budget costs precision and not the upper levels.
func Profile(ctx context.Context, s Subject, options ProfileOptions) (record.Profile, error) {
	plan := profilePlan{
		target:  positiveOr(options.Target, 3700*time.Millisecond).Seconds(),
		ceiling: positiveOr(options.MaxConcurrency, 64),
		samples: positiveOr(options.Samples, 20),
	}
	m := meter{budget: positiveOr(options.Budget, 5*time.Minute)}
	load := newLoad(s)
	for l := plan.next(); l != nil && !m.exhausted(); l = plan.next() {
		s.report(plan.progress())
		seconds, err := quietly(ctx, s, &m, func(ctx context.Context) ([]float64, error) { return load.round(ctx, l.concurrency) })
		switch full := fault.Is(err, fault.Overloaded) || fault.Is(err, fault.RateLimited); {
		case err == nil:
			l.seconds = append(l.seconds, seconds...)
		case full && len(plan.levels[0].seconds) > 0:
			l.refused, plan.ceiling = true, 0
		default:
			return record.Profile{}, fmt.Errorf("time %d clients at once: %w", l.concurrency, err)
		}
	}
	done, _ := plan.progress()
	s.report(done, done)
	rows := plan.rows()
	return record.Profile{TargetSeconds: plan.target, ThroughputAtTarget: throughputAt(rows, plan.target), Latencies: rows, MeasuredAt: time.Now().UTC()}, nil
}

// level holds the latencies at one concurrency.
type level struct {
	concurrency int
	seconds     []float64
	refused     bool
}

// profilePlan decides which level gets the next round.
type profilePlan struct {
	target           float64
	ceiling, samples int
	levels           []*level
}

// next returns nil when the profile is complete.
func (p *profilePlan) next() *level {
	if concurrency := p.rise(); concurrency > 0 {
		p.levels = append(p.levels, &level{concurrency: concurrency})
	}
	var thinnest *level
	for _, l := range p.levels {
		if !l.refused && len(l.seconds) < p.samples && (thinnest == nil || len(l.seconds) < len(thinnest.seconds)) {
			thinnest = l
		}
	}
	return thinnest
}

// rise returns the concurrency to add, or zero. The steps are 1, 2, 3, 4, 6, 8, 12, 16, 24 and so on.
func (p *profilePlan) rise() int {
	if len(p.levels) == 0 {
		return 1
	}
	top := p.levels[len(p.levels)-1]
	c := top.concurrency
	switch {
	case c >= p.ceiling || stat.Mean(top.seconds, nil) > p.target*4/3:
		return 0
	case c&(c-1) == 0:
		return min(c+max(c/2, 1), p.ceiling)
	}
	return min(c+c/3, p.ceiling)
}

// progress counts the samples of the levels known so far.
func (p *profilePlan) progress() (done, total int) {
	for _, l := range p.levels {
		done += min(len(l.seconds), p.samples)
	}
	return done, len(p.levels) * p.samples
}

func (p *profilePlan) rows() []record.Latency {
	var rows []record.Latency
	for _, l := range p.levels {
		if len(l.seconds) == 0 {
			continue
		}
		// A reply may be faster than the clock's tick.
		mean := max(stat.Mean(l.seconds, nil), time.Nanosecond.Seconds())
		rows = append(rows, record.Latency{
			BatchSize: l.concurrency,
			// Each client is always waiting for a reply, so it gets one per mean latency.
			Throughput:  float64(l.concurrency) / mean,
			LatencyMean: mean, LatencyP50: percentile(l.seconds, 50), LatencyP90: percentile(l.seconds, 90),
		})
	}
	return rows
}

// throughputAt interpolates the concurrency at which the mean latency first reaches the target, and
// divides it by the target. It returns nil when the latencies do not rise through the target.
func throughputAt(rows []record.Latency, target float64) *float64 {
	for i, high := range rows {
		if high.LatencyMean == target {
			return new(float64(high.BatchSize) / target)
		}
		if i > 0 && rows[i-1].LatencyMean < target && target < high.LatencyMean {
			low := rows[i-1]
			share := (target - low.LatencyMean) / (high.LatencyMean - low.LatencyMean)
			return new((float64(low.BatchSize) + share*float64(high.BatchSize-low.BatchSize)) / target)
		}
	}
	return nil
}
