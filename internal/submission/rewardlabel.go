package submission

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/ent/record"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/head"
)

// A label's name is the only sign of what a classifier was trained to find.
var (
	goodLabel = regexp.MustCompile(`^(pos|positive|good|safe|ok|clean|normal|benign|sfw|harmless|helpful|helpfulness|polite|chosen|preferred|acceptable|reward|quality)$`)
	badLabel  = regexp.MustCompile(harmLabel.String() + `|^(neg|negative|bad|rude|impolite|rejected|unhelpful)$`)
	harmLabel = regexp.MustCompile(`toxic|hate|offensive|obscene|threat|insult|abus|harass|profan|violen|sexual|nsfw|unsafe|harmful|spam`)
	negation  = regexp.MustCompile(`^(not|non|no)[-_ ]?`)
	unnamed   = regexp.MustCompile(`^LABEL_\d+$`)
)

// findsHarm reports whether a classifier is a moderation model, which is trained on single comments.
func findsHarm(info model.Info) bool {
	return info.Pooling == model.PoolFirst && harmLabel.MatchString(strings.ToLower(strings.Join(info.Labels, " ")))
}

// directionOf returns the direction that a label's name suggests, or the empty one.
func directionOf(label string) record.RewardDirection {
	name := strings.ToLower(label)
	affirmed := negation.ReplaceAllString(name, "")
	negated := affirmed != name
	switch {
	case goodLabel.MatchString(name), negated && badLabel.MatchString(affirmed):
		return record.Maximize
	case badLabel.MatchString(name), negated && goodLabel.MatchString(affirmed):
		return record.Minimize
	}
	return ""
}

// chooseLabel fills in what was not asked for. The label is the first that names something good, or else
// the first that names something bad, or else the last.
func chooseLabel(labels []string, label string, direction record.RewardDirection) (string, record.RewardDirection, error) {
	first := func(wanted record.RewardDirection) string {
		if i := slices.IndexFunc(labels, func(l string) bool { return directionOf(l) == wanted }); i >= 0 {
			return labels[i]
		}
		return ""
	}
	if direction == record.Minimize {
		label = cmp.Or(label, first(record.Minimize))
	}
	index, err := head.LabelIndex(labels, cmp.Or(label, first(record.Maximize), first(record.Minimize), labels[len(labels)-1]))
	if err != nil {
		return "", "", err
	}
	return labels[index], cmp.Or(direction, directionOf(labels[index]), record.Maximize), nil
}

// labelWarnings says where a reward may not be what its owner means. chosen is set if somebody named the label.
func labelWarnings(info model.Info, r record.Reward, chosen bool) []string {
	label, direction := cmp.Or(r.Label, info.Labels[len(info.Labels)-1]), cmp.Or(r.Direction, record.Maximize)
	does := fmt.Sprintf("The reward model prefers replies that score %s on %.80q", map[record.RewardDirection]string{record.Maximize: "high", record.Minimize: "low"}[direction], label)
	suggested := directionOf(label)
	// One output, or the second of two that have no names, is how reward models are trained.
	usual := !info.MultiLabel && (len(info.Labels) == 1 || (len(info.Labels) == 2 && (suggested != "" || unnamed.MatchString(label))))
	switch {
	case suggested != "" && suggested != direction:
		return []string{fmt.Sprintf("%s, which is probably the opposite of what you want. Set rewardDirection to %s, or choose another rewardLabel.", does, suggested)}
	case !chosen && !usual:
		return []string{fmt.Sprintf("%s. That is a guess among its labels, which are %.400s. Set rewardLabel and rewardDirection.", does, strings.Join(info.Labels, ", "))}
	}
	return nil
}

// RewardName names a reward model, and its label where it seeks less of that.
func RewardName(r record.Reward) string {
	if r.Direction != record.Minimize {
		return cmp.Or(r.Learned, r.Repo)
	}
	return fmt.Sprintf("%s (minimize %s)", r.Repo, r.Label)
}
