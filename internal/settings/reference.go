package settings

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// Given is a setting that does not have its default.
type Given struct{ Key, Value, From string }

// secretName matches the flags whose values are secrets or may hold one.
var secretName = regexp.MustCompile(`(key|token|secret|password|url|database|endpoint)$`)

// Explain lists the flags that were set and from where, without secrets.
func Explain(ctx *kong.Context, flags []*kong.Flag) (given []Given) {
	for _, flag := range flags {
		from := variableOf(flag)
		if i := slices.IndexFunc(ctx.Path, func(p *kong.Path) bool { return p.Flag == flag }); i >= 0 {
			from = map[bool]string{false: "flag", true: "file"}[ctx.Path[i].Resolved]
		}
		if from == "" || flag.Name == FileFlag {
			continue
		}
		value := fmt.Sprint(flag.Target.Interface())
		if kind := flag.Target.Kind(); kind == reflect.Struct || (kind == reflect.String && secretName.MatchString(flag.Name)) {
			value = "(set)"
		}
		given = append(given, Given{flag.Name, value, from})
	}
	return given
}

var codeInHelp = regexp.MustCompile(`--[a-z][a-z-]*|\b[a-z0-9]+://[^\s,]*[^\s,.]`)

// Reference returns Markdown with a table for each group of flags.
func Reference(flags []*kong.Flag) string {
	var titles []string
	tables := map[string]string{}
	for _, flag := range flags {
		title := "General"
		if flag.Group != nil {
			title = flag.Group.Title
		}
		if tables[title] == "" {
			titles = append(titles, title)
			tables[title] = "### " + title + "\n\n| Setting | Default | Meaning |\n|---|---|---|\n"
		}
		tables[title] += referenceRow(flag)
	}
	for i, title := range titles {
		titles[i] = tables[title]
	}
	return strings.Join(titles, "\n")
}

func referenceRow(flag *kong.Flag) string {
	name, standard := "`"+flag.Name+"`", ""
	if flag.PlaceHolder != "" {
		name += " " + flag.PlaceHolder
	}
	if flag.Default != "" {
		standard = "`" + flag.Default + "`"
	} else if flag.IsBool() {
		standard = "`false`"
	}
	meaning := flag.Help
	if !strings.Contains(meaning, "`") {
		meaning = codeInHelp.ReplaceAllString(meaning, "`$0`")
	}
	for _, other := range flag.Envs[1:] {
		meaning += " Also read from `" + other + "`."
	}
	escape := strings.NewReplacer("|", `\|`).Replace
	return fmt.Sprintf("| %s | %s | %s |\n", escape(name), standard, escape(meaning))
}
