package tokenizer

import (
	"strings"
	"unicode/utf8"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/folder"
)

// The expressions that cut text into words, as tokenizer.json spells them.
const (
	llama3Pattern = `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`
	qwen2Pattern  = `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`
	tekkenPattern = `[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+`
)

// The engine's names for the two pre-tokenizers with Llama 3's pattern. The first takes a word that is
// a token as it is; the second always merges.
const (
	llama3Splitter        = "llama-bpe"
	llama3MergingSplitter = "smaug-bpe"
)

const tekkenSplitter = "tekken"

func (t *Tokenizer) defineByteLevel(d *definition) error {
	t.algorithm = byteLevel
	for _, s := range d.Normalizer.flatten() {
		if s.Type != "NFC" {
			return unsupported("The tokenizer's normalizer %.40q is not supported.", s.Type)
		}
		t.rules.NFC = true
	}
	steps := d.PreTokenizer.flatten()
	t.splitter = splitterOf(steps, d.Model.IgnoreMerges)
	if t.splitter == "" {
		return unsupported("The tokenizer cuts text into words in a way that the engine does not know (%.80s).", describe(steps))
	}
	if t.splitter == "gpt-2" && orDefault(steps[0].AddPrefixSpace, false) {
		t.rules.LeadingSpace = model.SpaceEach
	}
	t.merges = make([]string, len(d.Model.Merges))
	for i, m := range d.Model.Merges {
		t.merges[i] = string(m)
	}
	return t.checkMerges()
}

// splitterOf goes by the definition, not by a hash of sample ids, so that added tokens change nothing.
func splitterOf(steps []*step, ignoreMerges bool) string {
	shape := describe(steps)
	if !strings.HasSuffix(shape, "ByteLevel") {
		return ""
	}
	first, last := steps[0], steps[len(steps)-1]
	ownPattern := orDefault(last.UseRegex, true)
	switch {
	case shape == "ByteLevel" && ownPattern:
		return "gpt-2"
	case orDefault(last.AddPrefixSpace, false):
		return ""
	case shape == "Digits, ByteLevel" && first.IndividualDigits && ownPattern:
		return "smollm"
	case shape != "Split, ByteLevel" || ownPattern:
		return ""
	case first.Behavior == "Isolated", first.Behavior == "Removed" && first.Invert:
		return splitterOfPattern(first.Pattern.Regex, ignoreMerges)
	}
	return ""
}

func splitterOfPattern(pattern string, ignoreMerges bool) string {
	switch strings.NewReplacer("\r", `\r`, "\n", `\n`).Replace(pattern) {
	case llama3Pattern:
		if ignoreMerges {
			return llama3Splitter
		}
		return llama3MergingSplitter
	case qwen2Pattern:
		return "qwen2"
	case tekkenPattern:
		return tekkenSplitter
	}
	return ""
}

func (t *Tokenizer) readVocabAndMerges(vocabData, mergesData []byte) error {
	t.algorithm = byteLevel
	var table map[string]int32
	if err := folder.JSON(vocabFile, vocabData, &table); err != nil {
		return err
	}
	if err := t.putVocab(table); err != nil {
		return err
	}
	lines, err := folder.Lines(mergesFile, mergesData)
	if err != nil {
		return err
	}
	for _, line := range lines {
		line = strings.Trim(line, " \t")
		if line != "" && !strings.HasPrefix(line, "#version") {
			t.merges = append(t.merges, line)
		}
	}
	if err := t.checkMergesAreWhole(); err != nil {
		return err
	}
	for _, role := range []string{"bos_token", "eos_token"} {
		t.roles[role] = "<|endoftext|>"
	}
	return t.checkMerges()
}

// checkMergesAreWhole notices a list that was cut short, which would still tokenize, but into other ids.
// Apart from a few special ones, every token of several bytes comes from a merge.
func (t *Tokenizer) checkMergesAreWhole() error {
	merged := 0
	for _, tok := range t.tokens {
		if utf8.RuneCountInString(tok.text) > 1 {
			merged++
		}
	}
	if len(t.merges) >= merged*9/10 {
		return nil
	}
	return fault.New(fault.InvalidModel, "%s is incomplete: it has %d merges, where %s needs about %d.", mergesFile, len(t.merges), vocabFile, merged).
		WithHint("Copy or upload the file again.")
}

func (t *Tokenizer) checkMerges() error {
	for _, m := range t.merges {
		left, right, _ := strings.Cut(m, " ")
		if _, known := t.ids[left+right]; !known || left == "" || right == "" {
			return invalid("The tokenizer's merge %.80q does not join two tokens into one of its vocabulary.", m)
		}
	}
	return nil
}
