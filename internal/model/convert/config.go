package convert

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model/folder"
)

const (
	configFile     = "config.json"
	generationFile = "generation_config.json"
)

// required, as the default of a setting, says that it has none.
const required = 0

// config is config.json. Its getters note each fault and go on with a harmless value, so that all
// faults are reported at once. A null is the same as no value.
type config struct {
	values     map[string]any
	generation map[string]any
	faults     *[]error
	// classifier is set when an adapter makes a sequence classifier of the model, whatever class the file names.
	classifier bool
}

func readConfig(ctx context.Context, f *folder.Folder) (*config, error) {
	files, err := f.ReadAll(ctx, configFile, generationFile)
	if err != nil {
		return nil, err
	}
	if files[configFile] == nil {
		return nil, fault.New(fault.InvalidModel, "The model has no config.json.").
			WithHint("Name the folder that save_pretrained wrote.")
	}
	c := &config{faults: new([]error)}
	return c, errors.Join(
		folder.JSON(configFile, files[configFile], &c.values),
		folder.JSON(generationFile, files[generationFile], &c.generation),
	)
}

// section returns the settings under a key, which may be none.
func (c *config) section(key string) *config {
	values, ok := c.values[key].(map[string]any)
	if !ok && c.values[key] != nil {
		c.invalid(key, "a table")
	}
	return &config{values: values, faults: c.faults}
}

// enterText lifts the settings of a multimodal model's text part to the top.
func (c *config) enterText() {
	ends := slices.Concat(asList(c.values["eos_token_id"]), asList(c.section("text_config").values["eos_token_id"]))
	text := maps.Clone(c.section("text_config").values)
	maps.DeleteFunc(text, func(key string, value any) bool { return value == nil && c.has(key) })
	maps.Copy(c.values, text)
	c.values["eos_token_id"] = ends
}

func (c *config) has(key string) bool { return c.values[key] != nil }

// isNull is for the few settings that a null turns off, while leaving them out does not.
func (c *config) isNull(key string) bool {
	value, given := c.values[key]
	return given && value == nil
}

// count returns a whole number from 1 to limit.
func (c *config) count(key string, fallback, limit int) int {
	if !c.has(key) && fallback != required {
		return fallback
	}
	n, ok := c.values[key].(float64)
	if !ok || n != math.Trunc(n) || n < 1 || n > float64(limit) {
		c.invalid(key, fmt.Sprintf("a whole number from 1 to %d", limit))
		return 1
	}
	return int(n)
}

// number returns a number above zero.
func (c *config) number(key string, fallback float64) float64 {
	if !c.has(key) && fallback != required {
		return fallback
	}
	n, ok := c.values[key].(float64)
	if !ok || n <= 0 || n > math.MaxFloat32 {
		c.invalid(key, "a number above 0")
		return 1
	}
	return n
}

func (c *config) flag(key string, fallback bool) bool {
	return typed(c, key, fallback, "true or false")
}
func (c *config) text(key, fallback string) string { return typed(c, key, fallback, "a text") }

func typed[T any](c *config, key string, fallback T, want string) T {
	value, ok := c.values[key].(T)
	if ok {
		return value
	}
	if c.has(key) {
		c.invalid(key, want)
	}
	return fallback
}

// only refuses a setting that has a value other than those that the engine computes with.
func (c *config) only(key string, allowed ...any) {
	if !c.has(key) || slices.Contains(allowed, c.values[key]) {
		return
	}
	var choices []string
	for _, value := range allowed {
		choices = append(choices, show(value))
	}
	c.refuse(fault.New(fault.UnsupportedArchitecture, "config.json sets %s to %s, which the engine cannot compute.", key, show(c.values[key])).
		WithHint("Use a model that was trained with %s.", cmp.Or(strings.Join(choices, " or "), "none")))
}

func (c *config) invalid(key, want string) {
	f := fault.New(fault.InvalidModel, "config.json lacks %s.", key)
	if c.has(key) {
		f = fault.New(fault.InvalidModel, "config.json sets %s to %s.", key, show(c.values[key]))
	}
	c.refuse(f.WithHint("It must be %s.", want))
}

func (c *config) unsupported(format string, args ...any) {
	c.refuse(fault.New(fault.UnsupportedArchitecture, format, args...).WithHint("Use a model with its family's usual settings."))
}

func (c *config) refuse(f *fault.Error) {
	if !slices.ContainsFunc(*c.faults, func(known error) bool { return known.Error() == f.Error() }) {
		*c.faults = append(*c.faults, f)
	}
}

// tokenIDs reads one id or a list of them, also in quotes. Old configs have -1 for none.
func (p *Plan) tokenIDs(file string, values map[string]any, key string) []int32 {
	var ids []int32
	var unread any
	for _, item := range asList(values[key]) {
		id, ok := item.(float64)
		if text, quoted := item.(string); quoted {
			n, err := strconv.Atoi(strings.TrimSpace(text))
			id, ok = float64(n), err == nil
		}
		if ok && id >= 0 && id <= math.MaxInt32 && id == math.Trunc(id) {
			ids = append(ids, int32(id))
		} else if item != nil && id != -1 {
			unread = item
		}
	}
	if unread != nil {
		p.warnings = append(p.warnings, fmt.Sprintf("%s has %s under %s, which is no token id and is ignored.", file, show(unread), key))
	}
	return ids
}

func asList(value any) []any {
	if list, ok := value.([]any); ok || value == nil {
		return list
	}
	return []any{value}
}

// labels names a classifier's outputs, with transformers' default for any that has no name.
func (c *config) labels(outputs int) []string {
	names, _ := c.values["id2label"].(map[string]any)
	labels := make([]string, outputs)
	for i := range labels {
		name, _ := names[strconv.Itoa(i)].(string)
		labels[i] = cmp.Or(name, "LABEL_"+strconv.Itoa(i))
	}
	return labels
}

func show(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return fmt.Sprintf("%.60s", strings.TrimSpace(text.String()))
}

// listSome names the first few of many things.
func listSome(names []string) string {
	const shown = 3
	short := make([]string, min(len(names), shown))
	for i := range short {
		short[i] = fmt.Sprintf("%.160s", names[i])
	}
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(short, ", "), len(names)-shown)
	}
	return strings.Join(short, ", ")
}
