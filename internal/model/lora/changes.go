package lora

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model/safetensors"
)

// maxMatching bounds the modules times the bytes of the patterns. A pattern for each module of a 405B model takes half of it.
const maxMatching = 1 << 27

// Change is all that an adapter does to one tensor of its base.
type Change struct {
	// Copy is a tensor of modules_to_save, which was trained in the place of the base's.
	Copy *safetensors.Tensor
	// Saved is the base's own tensor as it was after training, such as a bias or an embedding with added rows.
	// Whatever is tied to the one is tied to the other.
	Saved *safetensors.Tensor
	// Update is applied to whichever counts.
	Update *Update
}

var (
	// partName matches the tensors that make up an update. A state dict that PEFT has not cleaned keeps the adapter's name.
	partName = regexp.MustCompile(`^(.+)\.(lora_[AB]|lora_embedding_[AB]|lora_magnitude_vector|token_adapter\.trainable_tokens_delta)(?:\.default)?(\.weight|\.bias)?$`)
	// wrapper matches what PEFT puts between a module and its own tensors.
	wrapper = regexp.MustCompile(`\.(base_layer|token_adapter|original_module|modules_to_save(\.default)?)\b`)
)

// Changes sorts an adapter's tensors by the names of the base's tensors that they change.
func (c *Config) Changes(tensors []safetensors.Tensor) (map[string]*Change, error) {
	changes, modules := map[string]*Change{}, map[string]parts{}
	change := func(name string) *Change {
		if changes[name] == nil {
			changes[name] = &Change{}
		}
		return changes[name]
	}
	if len(tensors) == 0 {
		return nil, fault.New(fault.InvalidModel, "%s holds no tensors.", WeightsFile).WithHint(gatherFirst)
	}
	patterns := textBytes(maps.Keys(c.file.RankPattern)) + textBytes(maps.Keys(c.file.AlphaPattern)) + textBytes(slices.Values(c.file.Copied))
	if len(tensors)/2*patterns > maxMatching {
		return nil, fault.New(fault.LimitExceeded, "%s has too many patterns for an adapter of %d tensors.", ConfigFile, len(tensors)).WithHint(mergeYourself)
	}
	for i := range tensors {
		t := &tensors[i]
		if err := checkFloats(t); err != nil {
			return nil, err
		}
		name := strings.TrimPrefix(t.Name, "base_model.model.")
		switch match := partName.FindStringSubmatch(name); {
		case match != nil:
			if modules[match[1]] == nil {
				modules[match[1]] = parts{}
			}
			modules[match[1]][match[2]+strings.TrimPrefix(match[3], ".weight")] = t
		case c.isCopy(name):
			change(wrapper.ReplaceAllString(name, "")).Copy = t
		default:
			change(wrapper.ReplaceAllString(name, "")).Saved = t
		}
	}
	for _, module := range slices.Sorted(maps.Keys(modules)) {
		weight, bias, err := c.updates(module, modules[module])
		if err != nil {
			return nil, err
		}
		change(module + ".weight").Update = weight
		if bias != nil {
			change(module + ".bias").Update = bias
		}
	}
	return changes, nil
}

const gatherFirst = "DeepSpeed and FSDP leave it so when the weights are not gathered. Save it with the trainer's save_model."

func checkFloats(t *safetensors.Tensor) error {
	if t.Elements() == 0 {
		return fault.New(fault.InvalidModel, "The adapter's tensor %.160s is empty.", t.Name).WithHint(gatherFirst)
	}
	if _, isFloat := t.Float(); !isFloat {
		return fault.New(fault.UnsupportedWeights, "The adapter's tensor %.160s has the type %.20s.", t.Name, t.DType).WithHint("Save the adapter in BF16, F16 or F32.")
	}
	return nil
}

// isCopy goes by the config where the name does not tell, since PEFT saves a copy under the name of its original.
func (c *Config) isCopy(name string) bool {
	if inside := wrapper.FindString(name); inside != "" {
		return strings.HasPrefix(inside, ".modules_to_save")
	}
	return slices.ContainsFunc(c.file.Copied, func(module string) bool { return strings.Contains(name, module+".") })
}
