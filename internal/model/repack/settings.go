package repack

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model/gguf"
)

// maxSettingLength bounds a setting that is a text or a list.
const maxSettingLength = 4096

// required stands in the place of a default for a setting that a file must have.
const required = -1

var (
	architecturePattern = regexp.MustCompile(`^[a-z0-9][a-z0-9_.-]{0,39}$`)
	keyPattern          = regexp.MustCompile(`^[\w.-]{1,128}$`)
	// noWriterPattern matches the architectures of llama.cpp that write no text, or not token by token.
	noWriterPattern = regexp.MustCompile(`bert|^(clip|t5|t5encoder|wavtokenizer-dec|dream|llada|llada-moe|rnd1)$|-embed(ding)?$`)
)

// settings are the keys under the architecture's name. Reading one that is missing or impossible adds to faults.
type settings struct {
	architecture string
	// values is keyed without the architecture.
	values map[string]any
	faults []error
}

// readSettings refuses a file that is no language model.
func readSettings(first part) (*settings, error) {
	architecture, _ := first.Metadata["general.architecture"].(string)
	if !architecturePattern.MatchString(architecture) {
		return nil, invalid("%s names no architecture.", first.name)
	}
	s := &settings{architecture: architecture, values: map[string]any{}}
	for key, value := range first.Metadata {
		if name, own := strings.CutPrefix(key, architecture+"."); own && keyPattern.MatchString(name) {
			s.values[name] = value
		}
	}
	kind, _ := first.Metadata["general.type"].(string)
	pooling, _ := s.values["pooling_type"].(uint32)
	switch {
	case kind == "adapter":
		return nil, fault.New(fault.UnsupportedWeights, "%s is an adapter, not a whole model.", first.name).
			WithHint("Merge it into its base with llama-export-lora, or submit the folder that PEFT saved.")
	case cmp.Or(kind, "model") != "model" || noWriterPattern.MatchString(architecture) || pooling != 0 || s.values["attention.causal"] == false:
		return nil, fault.New(fault.UnsupportedArchitecture, "%s is no causal language model (its architecture is %s).", first.name, architecture).
			WithHint("Choose a model that writes text. A classifier is read from its safetensors.")
	}
	return s, nil
}

// entries returns the settings for the new file.
func (s *settings) entries() []gguf.Entry {
	entries := []gguf.Entry{gguf.String("general.architecture", s.architecture)}
	for _, name := range slices.Sorted(maps.Keys(s.values)) {
		entries = append(entries, gguf.Value(s.architecture+"."+name, s.values[name]))
	}
	return entries
}

func (s *settings) refuse(name, reason string, args ...any) {
	s.faults = append(s.faults, invalid("%s.%s "+reason+".", append([]any{s.architecture, name}, args...)...))
}

// count reads a number of at most limit. One that is required must not be zero.
func (s *settings) count(name string, fallback, limit int) int {
	stated, given := s.values[name]
	n, typed := stated.(uint32)
	switch {
	case !given && fallback != required:
		return fallback
	case !given:
		s.refuse(name, "is missing")
	case !typed:
		s.refuse(name, "has the type %T, not uint32", stated)
	case int(n) > limit || (n == 0 && fallback == required):
		s.refuse(name, "is %d, outside 1 to %d", n, limit)
	default:
		return int(n)
	}
	return 1
}

// largest is count for a setting that some architectures give layer by layer.
func (s *settings) largest(name string, fallback, limit int) int {
	list := reflect.ValueOf(s.values[name])
	if list.Kind() != reflect.Slice {
		return s.count(name, fallback, limit)
	}
	most := 0
	for _, value := range list.Seq2() {
		if !value.CanConvert(reflect.TypeFor[uint32]()) || value.Convert(reflect.TypeFor[uint32]()).Uint() > uint64(limit) {
			s.refuse(name, "holds something other than numbers up to %d", limit)
			return 1
		}
		most = max(most, int(value.Convert(reflect.TypeFor[uint32]()).Uint()))
	}
	return most
}

// shape is the sizes of a model.
type shape struct {
	layers, hidden, feedForward, context, vocabulary int
	heads, kvHeads, headSize, valueSize, rotated     int
	experts, activeExperts, expertSize               int
}

// shape reads the sizes. A uniform model has attention, and the same sizes, in every layer.
func (s *settings) shape(vocabulary int, uniform bool) (shape, error) {
	perLayer, fallback := s.largest, 0
	if uniform {
		perLayer, fallback = s.count, required
	}
	m := shape{
		layers: s.count("block_count", required, gguf.MaxLayers), hidden: s.count("embedding_length", required, gguf.MaxWidth),
		context: s.count("context_length", required, gguf.MaxContext), vocabulary: vocabulary,
		feedForward: perLayer("feed_forward_length", fallback, gguf.MaxWidth), heads: perLayer("attention.head_count", fallback, gguf.MaxHeads),
		experts: s.count("expert_count", 0, gguf.MaxExperts),
	}
	m.kvHeads = perLayer("attention.head_count_kv", m.heads, gguf.MaxHeads)
	evenShare := 0
	if m.heads > 0 {
		evenShare = m.hidden / m.heads
	}
	m.headSize, m.valueSize = s.count("attention.key_length", evenShare, gguf.MaxHeadSize), s.count("attention.value_length", evenShare, gguf.MaxHeadSize)
	m.rotated = s.count("rope.dimension_count", m.headSize, gguf.MaxHeadSize)
	m.activeExperts = s.count("expert_used_count", 0, m.experts)
	if m.experts > 0 {
		m.expertSize = cmp.Or(perLayer("expert_feed_forward_length", 0, gguf.MaxWidth), m.feedForward)
	}
	s.checkValues(m)
	return m, errors.Join(s.faults...)
}

// checkValues refuses what llama.cpp asserts rather than reports, in any architecture.
func (s *settings) checkValues(m shape) {
	if m.experts > 0 && m.activeExperts == 0 {
		s.refuse("expert_used_count", "is 0, or missing")
	}
	groups, usedGroups := s.count("expert_group_count", 0, max(m.experts-1, 0)), s.count("expert_group_used_count", 0, gguf.MaxExperts)
	if groups > 1 && (m.experts%groups != 0 || usedGroups == 0 || usedGroups >= groups) {
		s.refuse("expert_group_count", "does not fit the experts")
	}
	if kind, given := s.values["rope.scaling.type"]; given && kind != "none" && kind != "linear" && kind != "yarn" && kind != "longrope" {
		s.refuse("rope.scaling.type", "is none of none, linear, yarn and longrope")
	}
	for _, name := range slices.Sorted(maps.Keys(s.values)) {
		switch value := reflect.ValueOf(s.values[name]); {
		case value.CanFloat() && (math.IsNaN(value.Float()) || math.IsInf(value.Float(), 0)):
			s.refuse(name, "is %v", value.Float())
		case (value.Kind() == reflect.Slice || value.Kind() == reflect.String) && value.Len() > maxSettingLength:
			s.refuse(name, "is longer than %d", maxSettingLength)
		}
	}
}

// requirePositive checks a float. One that is optional may be missing.
func (s *settings) requirePositive(name string, optional bool) {
	stated, given := s.values[name]
	if value, _ := stated.(float32); (given || !optional) && value <= 0 {
		s.refuse(name, "is missing, or no positive float32")
	}
}
