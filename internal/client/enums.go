package client

import "slices"

// These enums are typed by people, in flags and files. See settings.Enum.

func choices[T ~string](all []T) (names []string) {
	for _, value := range all {
		names = append(names, string(value))
	}
	return names
}

// Choices lists the values that a submission may ask for.
func (Quantization) Choices() []string {
	return slices.DeleteFunc(choices(AllQuantization), func(name string) bool { return name == string(QuantizationF32) })
}

// Choices lists the values.
func (FormatterPreset) Choices() []string { return choices(AllFormatterPreset) }

// Choices lists the values.
func (RewardDirection) Choices() []string { return choices(AllRewardDirection) }

// Choices lists the values.
func (Sender) Choices() []string { return choices(AllSender) }

// Choices lists the values.
func (Role) Choices() []string { return choices(AllRole) }

// Choices lists the values.
func (RunKind) Choices() []string { return choices(AllRunKind) }

// Choices lists the values.
func (Measurement) Choices() []string { return choices(AllMeasurement) }

// Choices lists the values.
func (SubmissionStatus) Choices() []string { return choices(AllSubmissionStatus) }

// Choices lists the values.
func (ComparisonJudge) Choices() []string { return choices(AllComparisonJudge) }

// Choices lists the values.
func (LeaderboardOrderField) Choices() []string { return choices(AllLeaderboardOrderField) }

// Choices lists the values.
func (BattleResult) Choices() []string { return choices(AllBattleResult) }

// Choices lists the values.
func (VoterOrder) Choices() []string { return choices(AllVoterOrder) }

// Choices lists the values.
func (Signal) Choices() []string { return choices(AllSignal) }

// Choices lists the values.
func (PairSignal) Choices() []string { return choices(AllPairSignal) }
