package tokenizer

import (
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tiltyard/tiltyard/internal/model"
)

// spaceMark is how SentencePiece writes a space.
const spaceMark = "\u2581"

func (t *Tokenizer) defineSentencePiece(d *definition) error {
	t.algorithm = sentencePiece
	marksSpaces := false
	for _, s := range append(d.Normalizer.flatten(), d.PreTokenizer.flatten()...) {
		switch {
		case s.Type == "NFC":
			t.rules.NFC = true
		case s.Type == "Prepend" && s.Prepend == spaceMark:
			t.rules.LeadingSpace = model.SpaceForced
		case s.Type == "Replace" && s.Pattern.String == " " && s.Content == spaceMark:
			marksSpaces = true
		case s.Type == "Split" && s.Pattern.String == " " && marksSpaces:
			// Gemma splits at spaces when none is left.
		case s.Type == "Metaspace" && s.Replacement == spaceMark:
			marksSpaces = true
			if s.PrependScheme == "first" {
				t.rules.LeadingSpace = model.SpaceFirst
			} else if s.PrependScheme != "never" && orDefault(s.AddPrefixSpace, true) {
				t.rules.LeadingSpace = model.SpaceEach
			}
		default:
			return unsupported("The tokenizer's step %.40q is not supported.", s.Type)
		}
	}
	if !marksSpaces {
		return unsupported("The tokenizer marks spaces neither as SentencePiece nor as GPT-2 does.")
	}
	t.scoreByMerges(d.Model.Merges)
	for b := range 256 {
		if id, known := t.ids[byteToken(b)]; known {
			t.tokens[id].kind = rawByte
		}
	}
	return nil
}

// scoreByMerges gives the scores back that tokenizer.json lacks: the engine joins first the pair
// whose token scores highest.
func (t *Tokenizer) scoreByMerges(merges []merge) {
	for i := range t.tokens {
		t.tokens[i].score = -float32(len(merges))
	}
	for rank, m := range merges {
		if id, known := t.ids[strings.Replace(string(m), " ", "", 1)]; known {
			t.tokens[id].score = max(t.tokens[id].score, -float32(rank))
		}
	}
}

func byteToken(b int) string { return fmt.Sprintf("<0x%02X>", b) }

// checkBytes refuses a vocabulary on which the engine would abort at the first rare character.
func (t *Tokenizer) checkBytes() error {
	for b := 0; t.algorithm == sentencePiece && b < 256; b++ {
		if id, known := t.ids[byteToken(b)]; !known || t.tokens[id].kind != rawByte {
			return unsupported("The SentencePiece tokenizer has no token for the byte %s.", byteToken(b))
		}
	}
	return nil
}

// The numbers of the fields that we read in sentencepiece_model.proto, and of its type for BPE.
const (
	modelPieces, modelTrainer, modelNormalizer = 1, 2, 3
	pieceText, pieceScore, pieceKind           = 1, 2, 3
	trainerType, typeBPE                       = 3, 2
	normalizerCharacterMap, normalizerPrefix   = 2, 3
	lastField                                  = 3
)

func (t *Tokenizer) readSentencePiece(data []byte) error {
	t.algorithm = sentencePiece
	var (
		trainer, normalizer message
		err                 error
	)
	valid := eachField(data, func(number protowire.Number, f field) bool {
		m, ok := parseMessage(f.bytes)
		switch number {
		case modelPieces:
			tok, known := pieceOf(m)
			err = t.put(len(t.tokens), tok)
			return ok && known && err == nil
		case modelTrainer:
			trainer = m
		case modelNormalizer:
			normalizer = m
		}
		return true
	})
	switch {
	case err != nil:
		return err
	case !valid || len(t.tokens) == 0:
		return invalid("%s is not a SentencePiece model.", sentencePieceFile)
	case trainer[trainerType].number != typeBPE:
		return unsupported("%s is not a BPE model, the only kind of SentencePiece that is supported.", sentencePieceFile)
	case len(normalizer[normalizerCharacterMap].bytes) > 0:
		return unsupported("%s rewrites characters, which is not supported.", sentencePieceFile)
	}
	prefix, given := normalizer[normalizerPrefix]
	t.rules.LeadingSpace = t.config.leadingSpace(!given || prefix.number != 0, model.SpaceForced)
	t.roles["unk_token"], t.roles["bos_token"], t.roles["eos_token"] = "<unk>", "<s>", "</s>"
	if _, isGemma := t.ids["<bos>"]; isGemma {
		t.roles["bos_token"], t.roles["eos_token"] = "<bos>", "<eos>"
	}
	t.bosByDefault()
	return nil
}

func pieceOf(m message) (tok token, valid bool) {
	tok = token{text: string(m[pieceText].bytes), score: math.Float32frombits(uint32(m[pieceScore].number)), kind: normal}
	if f, given := m[pieceKind]; given {
		tok.kind = kind(f.number)
	}
	switch {
	case tok.kind == userDefined && strings.Contains(tok.text, spaceMark):
		tok.kind = normal
	case tok.kind == userDefined && turnMarker.MatchString(tok.text):
		tok.kind = control
	case tok.kind == rawByte && len(tok.text) != len(byteToken(0)):
		return tok, false
	}
	return tok, utf8.ValidString(tok.text) && tok.kind >= normal && tok.kind <= rawByte
}

// message holds the last value of each field of a protocol buffer, up to lastField.
type message map[protowire.Number]field

type field struct {
	bytes  []byte
	number uint64
}

func parseMessage(data []byte) (message, bool) {
	m := message{}
	return m, eachField(data, func(number protowire.Number, f field) bool {
		if number <= lastField {
			m[number] = f
		}
		return true
	})
}

// eachField reports whether data is well formed and visit accepted every field.
func eachField(data []byte, visit func(protowire.Number, field) bool) bool {
	for len(data) > 0 {
		number, wireType, size := protowire.ConsumeField(data)
		if size < 0 {
			return false
		}
		_, _, tagSize := protowire.ConsumeTag(data)
		var f field
		switch value := data[tagSize:size]; wireType {
		case protowire.BytesType:
			f.bytes, _ = protowire.ConsumeBytes(value)
		case protowire.VarintType:
			f.number, _ = protowire.ConsumeVarint(value)
		case protowire.Fixed32Type:
			bits, _ := protowire.ConsumeFixed32(value)
			f.number = uint64(bits)
		}
		if !visit(number, f) {
			return false
		}
		data = data[size:]
	}
	return true
}
