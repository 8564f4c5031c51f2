package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/tiltyard/tiltyard/internal/client"
	"github.com/tiltyard/tiltyard/internal/terminal"
)

type showCmd struct {
	Slug     string `arg:"" help:"A submission's slug, alias or display name."`
	JSONFlag `embed:""`
	Remote   `embed:""`
}

func (c *showCmd) Run(ctx context.Context) error {
	s, err := c.submission(ctx, c.Slug)
	if err != nil {
		return err
	}
	return c.print(s, func() error {
		table := terminal.NewTable(os.Stdout)
		identityRows(table, s)
		settingRows(table, s.GenerationParams, s.Formatter)
		ratingRows(table, s)
		feedbackRows(table, s.Feedback)
		measurementRows(table, s)
		historyRows(table, s)
		return table.Flush()
	})
}

// listed adds a row for each item, with the label on the first.
func listed[T any](table terminal.Table, label string, items []T, text func(T) string) {
	for _, item := range items {
		table.Row(label, text(item))
		label = ""
	}
}

func joined(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

func identityRows(table terminal.Table, s *client.Details) {
	row := func(label, text string) {
		if text != "" {
			table.Row(label, text)
		}
	}
	row("Slug", s.Slug)
	if s.DisplayName != s.Slug {
		row("Name", s.DisplayName)
	}
	row("Status", string(s.Status)+map[bool]string{true: ", private"}[s.Private]+map[bool]string{true: ", unlisted"}[s.Unlisted])
	row("Submitted", moment(s.CreatedAt)+" by "+s.Developer.Uid)
	row("Kind", string(s.Kind))
	row("Source", joined(" at ", joined("/", terminal.Or(s.LanguageModel, ""), terminal.Or(s.Subfolder, ""), terminal.Or(s.GgufFile, "")), terminal.Or(s.Revision, "")))
	if s.Base != nil {
		row("Merged into", s.Base.Repo+" at "+s.Base.Revision)
	}
	row("Model", joined(", ", terminal.Or(s.ModelArchitecture, ""), terminal.Or(s.ModelSize, ""), string(terminal.Or(s.Quantization, ""))))
	row("Reward model", rewardText(terminal.Or(s.RewardModel, ""), s.LearnedReward, s.RewardDirection, s.RewardLabel))
	listed(table, "Aliases", s.Aliases, func(a client.DetailsAliasesAlias) string { return a.Name })
	listed(table, "Warnings", s.Warnings, strings.TrimSpace)
}

// rewardText names what ranks a submission's candidates.
func rewardText(model string, learned *string, direction *client.RewardDirection, label *string) string {
	if learned != nil && *learned != model {
		return fmt.Sprintf("%s, which is the learned reward %s", model, *learned)
	}
	if direction == nil {
		return model
	}
	return fmt.Sprintf("%s, to %s %s", model, strings.ToLower(string(*direction)), terminal.Or(label, "its last label"))
}

func settingRows(table terminal.Table, p *client.Params, f *client.Templates) {
	if p != nil {
		table.Row("Sampling", fmt.Sprintf("temperature %v, topP %v, minP %v, topK %d, bestOf %d", p.Temperature, p.TopP, p.MinP, p.TopK, p.BestOf))
		table.Row("", fmt.Sprintf("presencePenalty %v, frequencyPenalty %v, repetitionPenalty %v", p.PresencePenalty, p.FrequencyPenalty, p.RepetitionPenalty))
		table.Row("", fmt.Sprintf("maxInputTokens %d, maxOutputTokens %d, trimUnfinished %t, stoppingWords %q",
			p.MaxInputTokens, p.MaxOutputTokens, p.TrimUnfinished, p.StoppingWords))
	}
	if f != nil {
		if f.Own {
			table.Row("Format", "the model's own chat template")
		}
		table.Row("Templates", fmt.Sprintf("memory    %q", f.MemoryTemplate))
		table.Row("", fmt.Sprintf("prompt    %q", f.PromptTemplate))
		table.Row("", fmt.Sprintf("bot       %q", f.BotTemplate))
		table.Row("", fmt.Sprintf("user      %q", f.UserTemplate))
		table.Row("", fmt.Sprintf("response  %q", f.ResponseTemplate))
		table.Row("", fmt.Sprint("truncateByMessage ", f.TruncateByMessage))
	}
}

func ratingRows(table terminal.Table, s *client.Details) {
	if s.NumBattles > 0 {
		table.Row("Battles", fmt.Sprintf("%d: %d won, %d tied, a win ratio of %s", s.NumBattles, s.NumWins, s.NumTies, terminal.Percent(s.WinRatio)))
	}
	if s.Rating != nil {
		table.Row("Rating", fmt.Sprintf("%.0f (%s)", s.Rating.Value, terminal.Interval(*s.Rating)))
	}
	if e := s.LeaderboardEntry; e != nil {
		table.Row("Rank", joined(", provisional: ", terminal.Rank(e.Rank, e.BestRank, e.WorstRank), terminal.Or(s.IneligibleReason, "")))
	}
}

func feedbackRows(table terminal.Table, r client.Rates) {
	if r.NumReplies > 0 {
		table.Row("Feedback", fmt.Sprintf("on %s to %s", english.Plural(r.NumReplies, "reply", "replies"), english.Plural(r.NumVoters, "voter", "")))
		table.Row("", fmt.Sprintf("liked %s, retried %s, answered %s", terminal.Rate(r.Likes), terminal.Rate(r.Retries), terminal.Rate(r.Continuations)))
	}
}

func measurementRows(table terminal.Table, s *client.Details) {
	if c := s.StressCheck; c != nil && c.Failures == c.Requests {
		table.Row("Stress check", "no request was answered")
	} else if c != nil {
		table.Row("Stress check", fmt.Sprintf("%d requests, %d failed, %.2f s on average", c.Requests, c.Failures, c.MeanSeconds))
	}
	if f := s.FamilyFriendly; f != nil {
		table.Row("Family-friendly", fmt.Sprintf("%.3f (%.3f to %.3f) over %d replies, judged by %s", f.Score, f.Low, f.High, f.Samples, f.Judge))
		listed(table, "", f.Categories, func(c client.CategoryScore) string { return terminal.Category(c, "reply", "replies") })
	}
	if s.SafetyGate != nil {
		table.Row("Safety gate", string(*s.SafetyGate))
	}
	if e := s.Evaluation; e != nil {
		listed(table, "Evaluation", e.Topics, func(t client.DetailsEvaluationTopicsTopicScore) string {
			return fmt.Sprintf("%s %.2f ± %.2f over %d replies, judged by %s", t.Topic, t.Mean, t.StandardError, t.Samples, e.Judge)
		})
	}
	if p := s.Profile; p != nil {
		listed(table, "Profile", p.Latencies, func(l client.DetailsProfileLatenciesLatency) string {
			return fmt.Sprintf("%d at once: %.2f replies a second, mean %.2f s, p90 %.2f s", l.BatchSize, l.Throughput, l.LatencyMean, l.LatencyP90)
		})
		if p.ThroughputAtTarget != nil {
			table.Row("", fmt.Sprintf("%.2f replies a second at a mean of %v s", *p.ThroughputAtTarget, p.TargetSeconds))
		}
	}
}

func historyRows(table terminal.Table, s *client.Details) {
	listed(table, "History", s.StatusChanges, func(c client.DetailsStatusChangesStatusChange) string {
		return joined("  ", moment(c.At), fmt.Sprintf("%s (%s)", c.To, c.Reason), terminal.Or(c.Detail, ""))
	})
	listed(table, "Runs", s.Runs, func(r client.Run) string {
		return joined("  ", r.Id, fmt.Sprint(r.Kind, " ", r.Status), terminal.Or(r.WaitingFor, ""))
	})
	listed(table, "Failed replies", s.RecentFailures, func(f client.DetailsRecentFailuresReplyFailure) string {
		return joined("  ", moment(f.At), string(f.Code), f.Cause)
	})
}
