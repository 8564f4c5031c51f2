package settings

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Enum is a string type with a fixed set of values, which may be typed in any letter case.
type Enum interface{ Choices() []string }

// Choose returns the choice that a text names.
func Choose(text string, choices []string) (string, error) {
	if i := slices.IndexFunc(choices, func(choice string) bool { return Fold(choice) == Fold(text) }); i >= 0 {
		return choices[i], nil
	}
	return "", fmt.Errorf("%.40q is none of %s", text, strings.Join(choices, ", "))
}

// ReadInto is Read and Decode.
func ReadInto(path string, target any) error {
	d, err := Read(path)
	if err != nil {
		return err
	}
	return d.Decode(target)
}

// Decode fills the struct that target points to, by its json tags, and reports every fault at once.
func (d *Document) Decode(target any) error {
	if d.root == nil {
		return fmt.Errorf("%s is empty", d.name)
	}
	return d.decode("the file", d.root, reflect.ValueOf(target).Elem())
}

func (d *Document) decode(key string, n *yaml.Node, target reflect.Value) error {
	switch target.Kind() {
	case reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		return d.decode(key, n, target.Elem())
	case reflect.Struct:
		return d.decodeStruct(key, n, target)
	case reflect.Slice:
		list := items(n)
		target.Set(reflect.MakeSlice(target.Type(), len(list), len(list)))
		// The first fault will do: a long list tends to repeat it.
		for i, item := range list {
			if err := d.decode(key, item, target.Index(i)); err != nil {
				return err
			}
		}
		return nil
	}
	text, err := d.text(key, n)
	if err != nil {
		return err
	}
	if err := setScalar(target, text); err != nil {
		return d.errorf(n.Line, "%s: %v", key, err)
	}
	return nil
}

func (d *Document) decodeStruct(key string, n *yaml.Node, target reflect.Value) error {
	if err := d.mapping(key, n); err != nil {
		return err
	}
	found, err := d.entries(n, fieldNames(target.Type()), func(key string, _ *yaml.Node) string { return parentOf(key, target.Type()) })
	for _, e := range found {
		err = errors.Join(err, d.decode(e.key, e.value, target.Field(e.index)))
	}
	return err
}

func fieldNames(t reflect.Type) (names []string) {
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		names = append(names, name)
	}
	return names
}

// parentOf says where a key belongs that has lost its indentation.
func parentOf(key string, t reflect.Type) string {
	for i, name := range fieldNames(t) {
		child := t.Field(i).Type
		if child.Kind() == reflect.Pointer {
			child = child.Elem()
		}
		if child.Kind() != reflect.Struct {
			continue
		}
		if _, err := Choose(key, fieldNames(child)); err == nil {
			return "it belongs under " + name
		}
	}
	return ""
}

func setScalar(target reflect.Value, text string) (err error) {
	switch target.Kind() {
	case reflect.Bool:
		var value bool
		value, err = parseBool(text)
		target.SetBool(value)
	case reflect.Int:
		var value int64
		value, err = parseInt(text)
		target.SetInt(value)
	case reflect.Float64:
		var value float64
		value, err = parseFloat(text)
		target.SetFloat(value)
	default:
		if enum, ok := target.Interface().(Enum); ok {
			text, err = Choose(text, enum.Choices())
		}
		target.SetString(text)
	}
	return err
}

func parseBool(text string) (bool, error) {
	switch Fold(text) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf("%.40q is neither true nor false", text)
}

func parseFloat(text string) (float64, error) {
	value, err := strconv.ParseFloat(strings.ReplaceAll(strings.TrimSpace(text), "_", ""), 64)
	switch {
	case strings.Contains(text, ","):
		return 0, fmt.Errorf("%.40q is not a number: write a point for decimals, and nothing between thousands", text)
	case err != nil || math.IsNaN(value) || math.IsInf(value, 0):
		return 0, fmt.Errorf("%.40q is not a number", text)
	}
	return value, nil
}

// pointedThousands is a thousand to some and one to others.
var pointedThousands = regexp.MustCompile(`^\s*\d{1,3}\.000\s*$`)

func parseInt(text string) (int64, error) {
	value, err := parseFloat(text)
	if err != nil {
		return 0, err
	}
	if value != math.Trunc(value) || math.Abs(value) > 1<<53 || pointedThousands.MatchString(text) {
		return 0, fmt.Errorf("%.40q is not a whole number in plain digits", text)
	}
	return int64(value), nil
}
