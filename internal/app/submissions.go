package app

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/gpu"
	"github.com/tiltyard/tiltyard/internal/model/hub"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/submission"
)

// SubmissionSettings are the operator's rules for submissions.
type SubmissionSettings struct {
	RewardModel        Repo   `placeholder:"REPO" help:"The classifier, or the slug or name of an admin's learned reward, that ranks the candidates of submissions that name none."`
	RewardLabel        string `placeholder:"LABEL" help:"The label of it that is the reward. By default the one that its labels' names suggest."`
	RewardDirection    string `enum:"auto,maximize,minimize" default:"auto" help:"maximize or minimize that label, or auto to go by its name."`
	Quantization       Scheme `placeholder:"TYPE" help:"The default quantization. By default Q8_0 below 3B parameters, else Q4_K_M."`
	NvidiaQuantization Scheme `placeholder:"TYPE" help:"The quantization of a build for NVIDIA. By default the submission's own."`
	AmdQuantization    Scheme `placeholder:"TYPE" help:"The quantization of a build for AMD. By default the submission's own."`

	MaxBestOf     int        `default:"64" help:"The most candidates of a reply."`
	MaxLive       int        `default:"50" help:"The most pending, deployed and protected submissions of a developer, or 0 for no limit."`
	MaxParameters Parameters `placeholder:"COUNT" help:"The largest model that a developer may submit, such as 24B. By default whatever fits."`

	CheckTimeout   time.Duration `default:"20s" help:"How long a submit waits for the Hub before it leaves its checks to the run."`
	TeardownAfter  time.Duration `default:"24h" help:"The grace period of an inactive or failed submission."`
	UnhealthyAfter time.Duration `default:"1h" help:"How long a submission may fail every reply before it is retired, or 0 for ever."`
}

func (s SubmissionSettings) check(p *problems) {
	p.require("reward-label", s.RewardLabel == "" || s.RewardModel.ref != nil, "it needs --reward-model")
	atLeast(p, "max-best-of", s.MaxBestOf, 1)
	atLeast(p, "max-live", s.MaxLive, 0)
	atLeast(p, "check-timeout", s.CheckTimeout, time.Millisecond)
	atLeast(p, "teardown-after", s.TeardownAfter, 0)
	atLeast(p, "unhealthy-after", s.UnhealthyAfter, 0)
}

// defaultReward returns nil if none is set.
func (s SubmissionSettings) defaultReward() *record.Reward {
	if s.RewardModel.ref == nil {
		return nil
	}
	direction := map[string]record.RewardDirection{"maximize": record.Maximize, "minimize": record.Minimize}[s.RewardDirection]
	return &record.Reward{Ref: *s.RewardModel.ref, Label: s.RewardLabel, Direction: direction}
}

// schemeOf returns the quantization of a vendor's builds, which is empty where it is the submission's own.
func (s SubmissionSettings) schemeOf(vendor gpu.Vendor) quant.Scheme {
	return quant.Scheme(map[gpu.Vendor]Scheme{gpu.NVIDIA: s.NvidiaQuantization, gpu.AMD: s.AmdQuantization}[vendor])
}

func (c Config) submissions(methods submission.SafetyMethods) submission.Config {
	s := c.Submissions
	return submission.Config{
		CheckTimeout: s.CheckTimeout, HubToken: c.Models.HubToken, ShareHubToken: c.Models.ShareHubToken,
		DefaultReward: s.defaultReward(), Quantization: quant.Scheme(s.Quantization),
		VendorQuantization: map[submission.Vendor]quant.Scheme{
			submission.NVIDIA: s.schemeOf(gpu.NVIDIA), submission.AMD: s.schemeOf(gpu.AMD),
		},
		MaxBestOf: s.MaxBestOf, MaxLive: s.MaxLive, MaxParameters: int64(s.MaxParameters), Conversation: c.HTTP.conversation(),
		SafetyGate: c.Measurements.SafetyGate, SafetyMethods: methods, CanEvaluate: c.Measurements.JudgeURL != "",
		TeardownAfter: s.TeardownAfter,
	}
}

// Repo is owner/name, owner/name@revision or the address of a repo's page.
type Repo struct{ ref *hub.Ref }

// UnmarshalText implements encoding.TextUnmarshaler.
func (r *Repo) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		return nil
	}
	repo, revision, _ := strings.Cut(string(text), "@")
	ref, err := hub.Ref{Repo: repo, Revision: revision}.Clean()
	r.ref = &ref
	return err
}

// Scheme is a quantization that can be served.
type Scheme quant.Scheme

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Scheme) UnmarshalText(text []byte) error {
	scheme, _ := quant.ParseScheme(string(text))
	if len(text) > 0 && !slices.Contains(quant.Schemes(), scheme) {
		return fmt.Errorf("%q is none of %v", text, quant.Schemes())
	}
	*s = Scheme(scheme)
	return nil
}

// Parameters is a count as people write it, such as 135M or 24B.
type Parameters int64

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Parameters) UnmarshalText(text []byte) error {
	number := strings.NewReplacer("K", "e3", "M", "e6", "B", "e9", "T", "e12").Replace(strings.ToUpper(string(text)))
	n, err := strconv.ParseFloat(number, 64)
	if err != nil || !(n >= 0 && n < 1e18) {
		return fmt.Errorf("%q is not a number of parameters, such as 135M or 24B", text)
	}
	*p = Parameters(n)
	return nil
}
