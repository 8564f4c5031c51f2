package preference

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model/quant"
	"github.com/tiltyard/tiltyard/internal/textfile"
)

// FormatVersion is that of a reward's file. It also covers the features, since weights fit only those that they
// were learned on.
const FormatVersion = 1

const (
	formatName     = "tiltyard-reward"
	maxRewardBytes = 8 << 20
)

// fileHeader is what every version of the file has.
type fileHeader struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

type rewardFile struct {
	fileHeader
	Report   Report             `json:"report"`
	Style    map[string]float32 `json:"style"`
	Backbone *Backbone          `json:"backbone,omitempty"`
	State    []float32          `json:"state,omitempty"`
}

// Save writes the reward as JSON.
func (r *Reward) Save(w io.Writer) error {
	file := rewardFile{fileHeader{formatName, FormatVersion}, r.Report, map[string]float32{}, r.Backbone, r.head[len(styleNames):]}
	for i, name := range styleNames {
		file.Style[name] = r.head[i]
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(file); err != nil {
		return fmt.Errorf("write the reward: %w", err)
	}
	return nil
}

// Load reads what Save wrote. Anything else is a fault.
func Load(r io.Reader) (*Reward, error) {
	data, err := io.ReadAll(io.LimitReader(textfile.NewReader(r), maxRewardBytes))
	if err != nil {
		return nil, fmt.Errorf("read the reward: %w", err)
	}
	var file rewardFile
	if json.Unmarshal(data, &file.fileHeader) != nil || file.Format != formatName {
		return nil, fault.New(fault.InvalidInput, "This is not the whole file of a learned reward.").WithHint("Name the file that `tiltyard reward train` wrote.")
	}
	if file.Version != FormatVersion {
		return nil, fault.New(fault.InvalidInput, "The reward's file has version %d, and this Tiltyard reads version %d.", file.Version, FormatVersion).
			WithHint("Use the Tiltyard that wrote it, or train it again.")
	}
	if json.Unmarshal(data, &file) != nil || !file.valid() {
		return nil, fault.New(fault.InvalidInput, "The reward's file is damaged: its weights or its backbone are not as they were written.").WithHint("Train it again.")
	}
	reward := &Reward{Backbone: file.Backbone, Report: file.Report}
	for _, name := range styleNames {
		reward.head = append(reward.head, file.Style[name])
	}
	reward.head = append(reward.head, file.State...)
	return reward, nil
}

func (f rewardFile) valid() bool {
	lacks := func(name string) bool {
		_, has := f.Style[name]
		return !has
	}
	if len(f.Style) != len(styleNames) || slices.ContainsFunc(styleNames, lacks) {
		return false
	}
	if f.Backbone == nil {
		return len(f.State) == 0
	}
	_, err := quant.ParseScheme(f.Backbone.Quantization)
	return err == nil && f.Backbone.Repo != "" && f.Backbone.Layers > 0 && len(f.State) > 0
}
