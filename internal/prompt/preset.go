package prompt

import (
	"strings"

	"github.com/tiltyard/tiltyard/internal/model"
)

// Preset names a ready-made Formatter.
type Preset string

// The presets.
const (
	Pygmalion Preset = "PYGMALION"
	Vicuna    Preset = "VICUNA"
	ChatML    Preset = "CHATML"
	Llama3    Preset = "LLAMA3"
	Mistral   Preset = "MISTRAL"
	Gemma     Preset = "GEMMA"
	// Model stands for a repo's own chat template, from which package chattemplate derives a Formatter.
	Model Preset = "MODEL"
)

const (
	botLine  = "{bot_name}: {message}"
	userLine = "{user_name}: {message}"
	botCue   = "{bot_name}:"
)

// Formatter returns the preset's templates, and whether it has any without a model.
func (p Preset) Formatter() (Formatter, bool) {
	f := Transcript()
	switch p {
	case Pygmalion:
		f.MemoryTemplate = "{bot_name}'s Persona: {memory}\n####\n"
		f.PromptTemplate = "{prompt}\n<START>\n"
	case Vicuna:
		f.MemoryTemplate = "### Instruction:\n{memory}\n"
		f.PromptTemplate = "### Input:\n{prompt}\n"
		f.ResponseTemplate = "### Response:\n" + botCue
	case ChatML:
		f = turns("<|im_start|>system\n", "<|im_start|>user\n", "<|im_start|>assistant\n", "<|im_end|>\n")
	case Llama3:
		header := func(role string) string { return "<|start_header_id|>" + role + "<|end_header_id|>\n\n" }
		f = turns(header("system"), header("user"), header("assistant"), "<|eot_id|>")
	case Gemma:
		// Gemma has no system role.
		f = turns("<start_of_turn>user\n", "<start_of_turn>user\n", "<start_of_turn>model\n", "<end_of_turn>\n")
	case Mistral:
		f = turns("[INST]", "[INST]", "", "[/INST]")
		f.BotTemplate = botLine + "</s>"
	default:
		return Formatter{}, false
	}
	return f, true
}

// Transcript is the bare exchange of messages, which is what a reward model reads by default.
func Transcript() Formatter {
	return Formatter{BotTemplate: botLine + "\n", UserTemplate: userLine + "\n", ResponseTemplate: botCue}
}

// turns puts memory and example prompt in one system turn, so that neither leaves an empty turn.
func turns(system, user, bot, end string) Formatter {
	return Formatter{
		MemoryTemplate:   system + "{memory}\n",
		PromptTemplate:   "{prompt}" + end,
		BotTemplate:      bot + botLine + end,
		UserTemplate:     user + userLine + end,
		ResponseTemplate: bot + botCue,
	}
}

// families lists the presets' turn markers. ChatML comes first: fine-tunes add its markers to a vocabulary
// that keeps its family's own.
var families = []struct {
	preset      Preset
	open, close string
}{
	{ChatML, "<|im_start|>", "<|im_end|>"},
	{Llama3, "<|start_header_id|>", "<|eot_id|>"},
	{Gemma, "<start_of_turn>", "<end_of_turn>"},
	{Mistral, "[INST]", "[/INST]"},
	{Vicuna, "### Instruction", "### Response"},
}

// PresetFor picks the preset whose turn markers the vocabulary has, or else Pygmalion.
func PresetFor(v model.Vocabulary) Preset {
	for _, family := range families {
		_, opens := v.Controls[family.open]
		_, closes := v.Controls[family.close]
		if opens && closes {
			return family.preset
		}
	}
	return Pygmalion
}

// PresetIn returns the preset whose turn markers stand in a template's text, if there is one.
func PresetIn(text string) (Preset, bool) {
	for _, family := range families {
		if strings.Contains(text, family.open) && strings.Contains(text, family.close) {
			return family.preset, true
		}
	}
	return "", false
}
