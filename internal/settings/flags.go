package settings

import (
	"encoding"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
	"github.com/alecthomas/kong"
	"go.yaml.in/yaml/v3"
)

// FileFlag names the flag whose value is the config file.
const FileFlag = "config"

const variablePrefix = "TILTYARD_"

// Variables gives each flag of the named commands the variable TILTYARD_<FLAG>, unless its env tag
// names others or is "-". Other commands read only the variables that their tags name, so that a
// server's setting never steers a client's flag of the same name.
func Variables(commands ...string) kong.Option {
	return kong.PostBuild(func(k *kong.Kong) error {
		for _, command := range k.Model.Children {
			for _, flag := range command.Flags {
				switch {
				case slices.Equal(flag.Envs, []string{"-"}):
					flag.Envs = nil
				case len(flag.Envs) == 0 && slices.Contains(commands, command.Name):
					flag.Envs = []string{variablePrefix + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))}
				}
				flag.Tag.Envs = flag.Envs
			}
		}
		return nil
	})
}

// DropEmptyVariables unsets the TILTYARD_ variables that are empty, as Compose and Helm leave those
// that nobody has filled in. An empty TILTYARD_LISTEN would otherwise mean every interface.
func DropEmptyVariables() {
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); value == "" && strings.HasPrefix(name, variablePrefix) {
			_ = os.Unsetenv(name)
		}
	}
}

// Misspelt returns a warning for each variable that sets nothing, but nearly names one of the flags.
func Misspelt(flags []*kong.Flag) (warnings []string) {
	var known []string
	for _, flag := range flags {
		known = append(known, flag.Envs...)
	}
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if !strings.HasPrefix(strings.ToUpper(name), variablePrefix) || slices.Contains(known, name) {
			continue
		}
		near := func(other string) bool { return levenshtein.ComputeDistance(Fold(name), Fold(other)) <= 1 }
		if i := slices.IndexFunc(known, near); i >= 0 {
			warnings = append(warnings, fmt.Sprintf("the variable %s sets nothing: did you mean %s?", name, known[i]))
		}
	}
	return warnings
}

// Of returns the flags of a command that are settings, which are those with a variable.
func Of(app *kong.Application, command string) (flags []*kong.Flag) {
	for _, child := range app.Children {
		if child.Name == command {
			flags = slices.DeleteFunc(slices.Clone(child.Flags), func(f *kong.Flag) bool { return len(f.Envs) == 0 })
		}
	}
	return flags
}

// UseFile makes the config file, if one is named, supply what no flag or variable has set. Its keys
// are the known flags. A command that has only some of them passes over the others.
func UseFile(ctx *kong.Context, known []*kong.Flag) error {
	flags := ctx.Flags()
	at := slices.IndexFunc(flags, func(f *kong.Flag) bool { return f.Name == FileFlag })
	if at < 0 || ctx.FlagValue(flags[at]) == "" {
		return nil
	}
	d, err := Read(fmt.Sprint(ctx.FlagValue(flags[at])))
	if err != nil {
		return err
	}
	values, err := d.flagValues(slices.DeleteFunc(slices.Clone(known), func(f *kong.Flag) bool { return f.Name == FileFlag }))
	if err != nil {
		return err
	}
	ctx.AddResolver(kong.ResolverFunc(func(_ *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
		if value, set := values[flag.Name]; set && variableOf(flag) == "" {
			return value, nil
		}
		return nil, nil
	}))
	return nil
}

// variableOf names the variable that sets a flag, if one does.
func variableOf(flag *kong.Flag) string {
	for _, name := range flag.Envs {
		if os.Getenv(name) != "" {
			return name
		}
	}
	return ""
}

// flagValues returns each setting as it would stand on the command line.
func (d *Document) flagValues(flags []*kong.Flag) (map[string]string, error) {
	if d.root == nil {
		return nil, nil
	}
	if err := d.mapping("the file", d.root); err != nil {
		return nil, err
	}
	names := make([]string, len(flags))
	for i, flag := range flags {
		names[i] = flag.Name
	}
	found, err := d.entries(d.root, names, func(key string, value *yaml.Node) string {
		if value.Kind == yaml.MappingNode {
			return "the file has no sections, so put the keys below it at the top level"
		}
		if name, err := Choose(strings.TrimPrefix(key, variablePrefix), names); err == nil {
			return fmt.Sprintf("did you mean %q?", name)
		}
		return ""
	})
	values := map[string]string{}
	for _, e := range found {
		value, problem := d.flagValue(flags[e.index], e)
		values[names[e.index]], err = value, errors.Join(err, problem)
	}
	return values, err
}

func (d *Document) flagValue(flag *kong.Flag, e entry) (string, error) {
	nodes := []*yaml.Node{e.value}
	if flag.IsSlice() {
		nodes = items(e.value)
	}
	var parts []string
	for _, node := range nodes {
		text, err := d.scalar(e.key, node)
		if err != nil {
			return "", err
		}
		texts := []string{text}
		if flag.IsSlice() && e.value.Kind == yaml.ScalarNode {
			texts = kong.SplitEscaped(text, flag.Tag.Sep)
		}
		for _, text := range texts {
			text, err := normalize(flag, strings.TrimSpace(text))
			if err != nil {
				return "", d.errorf(node.Line, "%s: %v", e.key, err)
			}
			parts = append(parts, text)
		}
	}
	value := strings.Join(parts, "")
	if flag.IsSlice() {
		value = kong.JoinEscaped(parts, flag.Tag.Sep)
	}
	trial := &kong.DecodeContext{Value: flag.Value, Scan: kong.ScanFromTokens(kong.Token{Type: kong.FlagValueToken, Value: value})}
	if err := flag.Mapper.Decode(trial, reflect.New(flag.Target.Type()).Elem()); err != nil {
		return "", d.errorf(e.value.Line, "%s: %v", e.key, err)
	}
	return value, nil
}

// normalize rewrites the forms of a file in those of a command line.
func normalize(flag *kong.Flag, text string) (string, error) {
	_, custom := reflect.New(flag.Target.Type()).Interface().(encoding.TextUnmarshaler)
	switch kind := flag.Target.Kind(); {
	case strings.HasPrefix(text, "${") && strings.HasSuffix(text, "}"):
		return "", fmt.Errorf("variables are not expanded in the file: leave the key out, and set %s", flag.Envs[0])
	case flag.Enum != "":
		return Choose(text, flag.EnumSlice())
	case flag.Target.Type() == reflect.TypeFor[time.Duration]():
		text = strings.ReplaceAll(text, " ", "")
		if _, err := time.ParseDuration(text); err != nil {
			return "", fmt.Errorf("%.40q is not a time with its unit, such as 30s, 5m or 48h", text)
		}
	case custom:
	case kind == reflect.Bool:
		value, err := parseBool(text)
		return strconv.FormatBool(value), err
	case kind == reflect.Int || kind == reflect.Int64:
		value, err := parseInt(text)
		return strconv.FormatInt(value, 10), err
	case kind == reflect.Float64:
		value, err := parseFloat(text)
		return fmt.Sprint(value), err
	case strings.HasPrefix(text, "~/") && (flag.PlaceHolder == "FILE" || flag.PlaceHolder == "FOLDER"):
		return kong.ExpandPath(text), nil
	}
	return text, nil
}

// Enums lets a flag of any of these types be typed in any letter case.
func Enums(types ...Enum) kong.Option {
	return kong.OptionFunc(func(k *kong.Kong) (err error) {
		for _, enum := range types {
			err = errors.Join(err, kong.TypeMapper(reflect.TypeOf(enum), kong.MapperFunc(decodeEnum)).Apply(k))
		}
		return err
	})
}

func decodeEnum(ctx *kong.DecodeContext, target reflect.Value) error {
	var text string
	if err := ctx.Scan.PopValueInto("value", &text); err != nil {
		return err
	}
	return setScalar(target, text)
}

// NoVariables keeps a program without commands from reading any variable.
func NoVariables() kong.Option {
	return kong.PostBuild(func(k *kong.Kong) error {
		for _, flag := range k.Model.Flags {
			flag.Envs, flag.Tag.Envs = nil, nil
		}
		return nil
	})
}
