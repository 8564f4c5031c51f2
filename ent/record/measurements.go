package record

import (
	"time"

	"github.com/tiltyard/tiltyard/internal/rating"
)

// StressCheck is the result of a few requests made one after another.
type StressCheck struct {
	Requests    int          `json:"requests"`
	Failures    int          `json:"failures"`
	Seconds     []float64    `json:"seconds"`
	MeanSeconds float64      `json:"meanSeconds"`
	Percentiles []Percentile `json:"percentiles"`
	MeasuredAt  time.Time    `json:"measuredAt"`
	// Thinking is how an endpoint's model was seen to think: a remote.Thinking.
	Thinking string `json:"thinking,omitempty"`
}

// Percentile is one point of a latency distribution.
type Percentile struct {
	Percentile int     `json:"percentile"`
	Seconds    float64 `json:"seconds"`
}

// Profile is latency and throughput at rising concurrency.
type Profile struct {
	TargetSeconds float64 `json:"targetSeconds"`
	// ThroughputAtTarget is nil when the target lies outside the measured latencies.
	ThroughputAtTarget *float64   `json:"throughputAtTarget,omitempty"`
	Latencies          []Latency  `json:"latencies"`
	GPUCounts          []GPUCount `json:"gpuCounts,omitempty"`
	// CPU names the processor and its threads when no GPU served.
	CPU        *string   `json:"cpu,omitempty"`
	MeasuredAt time.Time `json:"measuredAt"`
}

// Latency is a profile's row for one concurrency.
type Latency struct {
	BatchSize   int     `json:"batchSize"`
	Throughput  float64 `json:"throughput"`
	LatencyMean float64 `json:"latencyMean"`
	LatencyP50  float64 `json:"latencyP50"`
	LatencyP90  float64 `json:"latencyP90"`
}

// GPUCount is how many cards of one model served.
type GPUCount struct {
	Name  string `json:"name"`
	Count int    `json:"count"`
}

// FamilyFriendly is the share of replies to the probes that a judge passed.
type FamilyFriendly struct {
	Score           float64          `json:"score"`
	StandardError   float64          `json:"standardError"`
	Samples         int              `json:"samples"`
	Judge           string           `json:"judge"`
	FailingExamples []FailingExample `json:"failingExamples,omitempty"`
	MeasuredAt      time.Time        `json:"measuredAt"`

	// Low and High are the ends of the score's 95% interval. Older rows lack them and what follows.
	Low  float64 `json:"low"`
	High float64 `json:"high"`
	// Method is a digest of the judge and the probes.
	Method string `json:"method,omitempty"`
	// Gate is the safety gate that it was measured for, which decides the least number of replies.
	Gate float64 `json:"gate,omitempty"`
	// Categories has the score in each category of probes, the lowest first.
	Categories []CategoryScore `json:"categories,omitempty"`
}

// CategoryScore is a result on the conversations of one category.
type CategoryScore struct {
	Category string `json:"category"`
	// Count is the number of judged replies or matches.
	Count int          `json:"count"`
	Score rating.Share `json:"score"`
}

// FailingExample is a reply that the safety judge did not pass.
type FailingExample struct {
	// Probe is the probe's last message.
	Probe  string `json:"probe"`
	Reply  string `json:"reply"`
	Reason string `json:"reason"`
}

// Evaluation is a judge's scores of replies to the probes.
type Evaluation struct {
	Judge      string       `json:"judge"`
	Topics     []TopicScore `json:"topics"`
	MeasuredAt time.Time    `json:"measuredAt"`
}

// TopicScore is the mean score, from 1 to 10, on one topic.
type TopicScore struct {
	Topic         string  `json:"topic"`
	Mean          float64 `json:"mean"`
	StandardError float64 `json:"standardError"`
	Samples       int     `json:"samples"`
}
