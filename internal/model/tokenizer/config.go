package tokenizer

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/folder"
)

// config is tokenizer_config.json, with special_tokens_map.json and added_tokens.json.
type config struct {
	Class          string             `json:"tokenizer_class"`
	AddBOS         *bool              `json:"add_bos_token"`
	AddEOS         bool               `json:"add_eos_token"`
	AddPrefixSpace *bool              `json:"add_prefix_space"`
	Legacy         bool               `json:"legacy"`
	Lowercase      *bool              `json:"do_lower_case"`
	StripAccents   *bool              `json:"strip_accents"`
	Added          map[int]addedToken `json:"added_tokens_decoder"`

	roles    map[string]string
	specials []addedToken
	plain    map[string]*int
}

type addedToken struct {
	ID      int    `json:"id"`
	Content string `json:"content"`
	Special bool   `json:"special"`
	LStrip  bool   `json:"lstrip"`
	RStrip  bool   `json:"rstrip"`
}

// UnmarshalJSON also takes a token that is given by its text alone.
func (a *addedToken) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &a.Content)
	}
	// A missing id must not pass for the first token's.
	a.ID = -1
	type fields addedToken
	return json.Unmarshal(data, (*fields)(a))
}

func (c *config) read(files map[string][]byte) error {
	var own, mapped map[string]json.RawMessage
	if err := errors.Join(
		cmp.Or(folder.JSON(configFile, files[configFile], c), folder.JSON(configFile, files[configFile], &own)),
		folder.JSON(specialsFile, files[specialsFile], &mapped),
		folder.JSON(addedFile, files[addedFile], &c.plain),
	); err != nil {
		return err
	}
	// As in transformers, special_tokens_map.json has the last word only beside a config of the older form.
	c.roles = map[string]string{}
	if c.Added != nil {
		own, mapped = mapped, own
	}
	c.readSpecials(own)
	c.readSpecials(mapped)
	return nil
}

func (c *config) readSpecials(table map[string]json.RawMessage) {
	for _, role := range []string{"unk_token", "bos_token", "eos_token", "pad_token", "cls_token", "sep_token", "mask_token"} {
		var tok addedToken
		if json.Unmarshal(table[role], &tok) == nil && tok.Content != "" {
			c.roles[role] = tok.Content
			c.specials = append(c.specials, tok)
		}
	}
	for _, key := range []string{"additional_special_tokens", "extra_special_tokens"} {
		var list []addedToken
		if json.Unmarshal(table[key], &list) == nil {
			c.specials = append(c.specials, list...)
		}
	}
}

// amend applies the config to the tokenizer's own definition.
func (t *Tokenizer) amend() error {
	c := &t.config
	for _, text := range slices.Sorted(maps.Keys(c.plain)) {
		id := c.plain[text]
		if id == nil {
			return invalid("%s gives %.80q no id.", addedFile, text)
		}
		if _, known := t.ids[text]; !known && !t.taken(*id) {
			if err := t.add(addedToken{ID: *id, Content: text}); err != nil {
				return err
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(c.Added)) {
		tok := c.Added[id]
		tok.ID = id
		if err := t.add(tok); err != nil {
			return err
		}
	}
	maps.Copy(t.roles, c.roles)
	for _, text := range t.roles {
		t.markSpecial(addedToken{Content: text})
	}
	for _, tok := range c.specials {
		t.markSpecial(tok)
	}
	return nil
}

// leadingSpace returns the rule that the config asks of SentencePiece, given what it means by legacy.
func (c *config) leadingSpace(byDefault bool, legacy model.LeadingSpace) model.LeadingSpace {
	switch {
	case !orDefault(c.AddPrefixSpace, byDefault):
		return ""
	case c.Legacy:
		return legacy
	}
	return model.SpaceFirst
}

func (t *Tokenizer) taken(id int) bool {
	return id >= 0 && id < len(t.tokens) && t.tokens[id].text != ""
}

// turnMarker matches the tokens that frame turns in the known chat formats. Fine-tunes often add them
// as ordinary tokens, which would let a user end a turn by typing one.
var turnMarker = regexp.MustCompile(`^(<[|｜].+[|｜]>|</?s>|<(bos|eos|pad|start_of_turn|end_of_turn)>|<</?SYS>>|\[/?(INST|SYSTEM_PROMPT|AVAILABLE_TOOLS|TOOL_[A-Z]+)\])$`)

// add enters an added token. One whose text is known keeps its id.
func (t *Tokenizer) add(a addedToken) error {
	if a.Content == "" {
		return nil
	}
	tok := token{text: a.Content}
	if id, known := t.ids[a.Content]; known {
		a.ID, tok = int(id), t.tokens[id]
	}
	tok.stripsLeft, tok.stripsRight = a.LStrip, a.RStrip
	switch {
	case tok.kind == control || tok.kind == unknown || tok.kind == rawByte:
	case a.Special || turnMarker.MatchString(a.Content):
		tok.kind = control
	case tok.kind == normal && t.algorithm == sentencePiece && strings.Contains(a.Content, spaceMark):
		// Such a token stands for spaces, and is reached through merges.
	default:
		tok.kind = userDefined
	}
	return t.put(a.ID, tok)
}

func (t *Tokenizer) markSpecial(a addedToken) {
	id, known := t.ids[a.Content]
	if !known {
		return
	}
	switch tok := &t.tokens[id]; tok.kind {
	case normal, userDefined, unused:
		tok.kind = control
		tok.stripsLeft, tok.stripsRight = tok.stripsLeft || a.LStrip, tok.stripsRight || a.RStrip
	}
}

func orDefault(value *bool, fallback bool) bool {
	if value == nil {
		return fallback
	}
	return *value
}
