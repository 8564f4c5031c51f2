package app

import (
	"cmp"
	"log/slog"
	"slices"
	"time"

	"github.com/tiltyard/tiltyard/ent/pipelinerun"
	"github.com/tiltyard/tiltyard/internal/measure"
	"github.com/tiltyard/tiltyard/internal/model/hub"
	"github.com/tiltyard/tiltyard/internal/probe"
	"github.com/tiltyard/tiltyard/internal/safety"
	"github.com/tiltyard/tiltyard/internal/serving/remote"
	"github.com/tiltyard/tiltyard/internal/submission"
	"github.com/tiltyard/tiltyard/jobs"
)

// MeasurementSettings say how submissions are measured.
type MeasurementSettings struct {
	Measure []string `enum:"safety,profile,evaluate,none" default:"safety,profile,evaluate" help:"What follows every deploy: any of safety, profile and evaluate, or none."`
	Probes  string   `placeholder:"FILE" help:"Probe conversations in place of the built-in ones."`

	SafetyJudge      string        `enum:"auto,words,classifier,chat" default:"auto" help:"words, classifier, chat for the judge at --judge-url, or auto for the classifier where it can be had and else words."`
	SafetyClassifier Repo          `placeholder:"REPO" help:"A sequence classifier that judges safety. By default unitary/toxic-bert."`
	SafetyLabel      string        `placeholder:"LABEL" help:"Its label for an unsafe reply. By default any label of a multi-label classifier."`
	SafetyThreshold  float64       `default:"0.5" help:"The probability of that label at which a reply fails."`
	SafetySamples    int           `default:"5000" help:"Replies to judge."`
	SafetyBudget     time.Duration `help:"The working time after which judging ends. By default 60s without a GPU, else 30m."`
	SafetyGate       float64       `help:"The family-friendly score that a submission must show, with its whole interval, to take battles. One that scores less is retired."`

	ProfileTarget      time.Duration `default:"3.7s" help:"The mean latency at which throughput is reported."`
	ProfileConcurrency int           `default:"64" help:"The highest concurrency that is tried."`
	ProfileSamples     int           `default:"20" help:"Requests to time at each concurrency."`
	ProfileBudget      time.Duration `default:"5m" help:"The working time after which a profile ends."`

	JudgeURL        string   `name:"judge-url" placeholder:"URL" help:"An OpenAI-compatible server, ending in /v1, that judges evaluations and comparisons."`
	JudgeModel      string   `placeholder:"NAME" help:"Its name for the model."`
	JudgeKey        string   `placeholder:"KEY" help:"Its key."`
	EvaluateTopics  []string `placeholder:"TOPIC" help:"The topics to score. By default all."`
	EvaluateSamples int      `default:"100" help:"Replies to score."`
}

// usesClassifier reports whether the operator has asked for a classifier, for which nothing may then stand in.
func (s MeasurementSettings) usesClassifier() bool {
	return s.SafetyJudge == "classifier" || (s.SafetyJudge == "auto" && s.SafetyClassifier.ref != nil)
}

func (s MeasurementSettings) check(p *problems, c Config) {
	p.require("safety-classifier", !s.usesClassifier() || c.Runtime != "none", "it needs an engine, and --runtime is none")
	p.require("safety-judge", s.SafetyJudge != "chat" || s.JudgeURL != "", "chat needs --judge-url")
	p.require("safety-gate", s.SafetyGate == 0 || slices.Contains(s.Measure, "safety"), "nothing would pass it, since --measure leaves out safety")
	fraction(p, "safety-gate", s.SafetyGate)
	fraction(p, "safety-threshold", s.SafetyThreshold)
	atLeast(p, "safety-samples", s.SafetySamples, 1)
	atLeast(p, "safety-budget", s.SafetyBudget, 0)
	atLeast(p, "profile-target", s.ProfileTarget, time.Microsecond)
	atLeast(p, "profile-concurrency", s.ProfileConcurrency, 1)
	atLeast(p, "profile-samples", s.ProfileSamples, 1)
	atLeast(p, "profile-budget", s.ProfileBudget, time.Millisecond)
	atLeast(p, "evaluate-samples", s.EvaluateSamples, 1)

	_, err := s.judge()
	p.add("judge-url", err)
	_, err = s.probes()
	p.add("probes", err)
	_, err = measure.TopicsNamed(s.EvaluateTopics)
	p.add("evaluate-topics", err)
}

// judge returns nil if none is set.
func (s MeasurementSettings) judge() (*measure.ChatJudge, error) {
	if s.JudgeURL == "" && s.JudgeModel == "" {
		return nil, nil
	}
	client, err := remote.New(remote.Config{BaseURL: s.JudgeURL, Model: s.JudgeModel, Key: s.JudgeKey, Name: "judge"})
	if err != nil {
		return nil, err
	}
	return measure.NewChatJudge(client), nil
}

func (s MeasurementSettings) probes() (probe.File, error) {
	if s.Probes == "" {
		return probe.File{Probes: probe.Builtin()}, nil
	}
	return probe.ReadFile(s.Probes, probe.Options{})
}

func (c Config) measurements(onGPU bool) (m jobs.Measurements, err error) {
	s := c.Measurements
	m.Profile = measure.ProfileOptions{Target: s.ProfileTarget, MaxConcurrency: s.ProfileConcurrency, Samples: s.ProfileSamples, Budget: s.ProfileBudget}
	m.Safety = measure.SafetyOptions{Samples: s.SafetySamples, Budget: time.Minute, Concurrency: 2}
	if onGPU {
		m.Safety.Budget, m.Safety.Concurrency = 30*time.Minute, 8
	}
	if s.SafetyBudget > 0 {
		m.Safety.Budget = s.SafetyBudget
	}
	probes, err := s.probes()
	if err != nil {
		return m, err
	}
	for _, warning := range probes.Warnings {
		slog.Warn("the file of --probes was not taken as it stands", "warning", warning)
	}
	m.Safety.Probes = probes.Probes
	m.Evaluate = measure.EvaluateOptions{Probes: m.Safety.Probes, Samples: s.EvaluateSamples}
	m.Evaluate.Topics, err = measure.TopicsNamed(s.EvaluateTopics)
	if err != nil {
		return m, err
	}
	m.Judge, err = s.judge()
	if err != nil {
		return m, err
	}

	m.Safety.Bound = submission.GateBound(s.SafetyGate)
	classifier := &safety.Classifier{
		Ref: *cmp.Or(s.SafetyClassifier.ref, &hub.Ref{Repo: safety.DefaultClassifier}), Token: c.Models.HubToken, Label: s.SafetyLabel, Threshold: s.SafetyThreshold,
	}
	switch {
	case s.usesClassifier():
		m.SafetyClassifier = classifier
	case s.SafetyJudge == "auto" && c.Runtime != "none":
		m.SafetyClassifier, m.SafetyJudge = classifier, measure.NewWordListJudge()
	case s.SafetyJudge == "chat":
		m.SafetyJudge = m.Judge
	default:
		m.SafetyJudge = measure.NewWordListJudge()
	}
	m.AfterDeploy = map[pipelinerun.Kind]bool{
		pipelinerun.KindSAFETY:   slices.Contains(s.Measure, "safety"),
		pipelinerun.KindPROFILE:  slices.Contains(s.Measure, "profile"),
		pipelinerun.KindEVALUATE: slices.Contains(s.Measure, "evaluate") && m.Judge != nil,
	}
	return m, nil
}
