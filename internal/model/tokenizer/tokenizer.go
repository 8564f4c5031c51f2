// Package tokenizer reads a checkpoint's tokenizer files and turns them into what an engine and
// model.Vocabulary need to give the ids that transformers gives.
package tokenizer

import (
	"context"
	"errors"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/folder"
)

// MaxTokens is the limit on the size of a vocabulary.
const MaxTokens = 1 << 20

// The limits on added and control tokens, which are stored with the model and sought in every prompt.
// Gemma 3 has a tenth as many.
const (
	maxAdded      = 1 << 16
	maxAddedBytes = 256
)

// The files of a tokenizer.
const (
	fullFile          = "tokenizer.json"
	sentencePieceFile = "tokenizer.model"
	tekkenFile        = "tekken.json"
	vocabFile         = "vocab.json"
	mergesFile        = "merges.txt"
	wordPieceFile     = "vocab.txt"
	configFile        = "tokenizer_config.json"
	specialsFile      = "special_tokens_map.json"
	addedFile         = "added_tokens.json"
	templateFile      = "chat_template.jinja"
	templateJSONFile  = "chat_template.json"
)

// algorithm is the value of tokenizer.ggml.model.
type algorithm string

const (
	byteLevel     algorithm = "gpt2"
	sentencePiece algorithm = "llama"
	wordPiece     algorithm = "bert"
)

// kind is a value in tokenizer.ggml.token_type.
type kind int32

const (
	normal      kind = 1
	unknown     kind = 2
	control     kind = 3
	userDefined kind = 4
	unused      kind = 5
	rawByte     kind = 6
)

// token is a gap in the ids if its text is empty.
type token struct {
	text                    string
	score                   float32
	kind                    kind
	stripsLeft, stripsRight bool
}

// Tokenizer is what the tokenizer files say, before it is fitted to a model.
type Tokenizer struct {
	algorithm algorithm
	// splitter is the engine's name for the pre-tokenizer of a byte-level tokenizer. It is empty
	// when the files leave that to the architecture.
	splitter string
	tokens   []token
	ids      map[string]int32
	merges   []string
	// roles holds the texts of the tokens with a role, under keys such as "eos_token".
	roles map[string]string
	// framed is set when the tokenizer's own definition gave rules its Prefix and Suffix.
	framed bool
	rules  model.Vocabulary
	config config
	// chatTemplate is nil if the files hold none.
	chatTemplate *model.ChatTemplate
}

// ErrNone is the cause of the fault of a folder that has no tokenizer.
var ErrNone = errors.New("no file of a tokenizer")

// Load reads tokenizer.json, or else one of the older forms, with the files that amend it.
func Load(ctx context.Context, f *folder.Folder) (*Tokenizer, error) {
	files, err := f.ReadAll(ctx, fullFile, configFile, specialsFile, addedFile, templateFile, templateJSONFile)
	if err != nil {
		return nil, err
	}
	t := &Tokenizer{ids: map[string]int32{}, roles: map[string]string{}}
	configErr := t.config.read(files)
	if files[fullFile] != nil {
		err = t.readFull(files[fullFile])
	} else {
		err = t.readOlder(ctx, f)
	}
	if err := errors.Join(configErr, err); err != nil {
		return nil, err
	}
	if err := t.amend(); err != nil {
		return nil, err
	}
	t.chatTemplate = readChatTemplate(files, t.roles)
	return t, t.checkBytes()
}

func (t *Tokenizer) readOlder(ctx context.Context, f *folder.Folder) error {
	files, err := f.ReadAll(ctx, tekkenFile, sentencePieceFile, vocabFile, mergesFile, wordPieceFile)
	switch {
	case err != nil:
		return err
	case files[tekkenFile] != nil:
		return t.readTekken(files[tekkenFile])
	case files[sentencePieceFile] != nil:
		return t.readSentencePiece(files[sentencePieceFile])
	case files[vocabFile] != nil && files[mergesFile] != nil:
		return t.readVocabAndMerges(files[vocabFile], files[mergesFile])
	case files[wordPieceFile] != nil:
		return t.readWordList(files[wordPieceFile])
	}
	return fault.New(fault.UnsupportedTokenizer, "The model has no tokenizer.").
		WithHint("Add tokenizer.json, which the tokenizer's save_pretrained writes.").WithCause(ErrNone)
}

// put gives a token its id, in the place of any other token that had it.
func (t *Tokenizer) put(id int, tok token) error {
	if id < 0 || id >= MaxTokens {
		return invalid("The tokenizer has the token id %d, outside 0 to %d.", id, MaxTokens-1)
	}
	if id >= len(t.tokens) {
		t.tokens = append(t.tokens, make([]token, id+1-len(t.tokens))...)
	}
	if old := t.tokens[id].text; t.ids[old] == int32(id) {
		delete(t.ids, old)
	}
	t.tokens[id] = tok
	if tok.text != "" {
		t.ids[tok.text] = int32(id)
	}
	return nil
}

// putVocab takes over a table of ordinary tokens.
func (t *Tokenizer) putVocab(vocab map[string]int32) error {
	size := int32(0)
	for _, id := range vocab {
		if id < 0 || id >= MaxTokens {
			return invalid("The tokenizer has a token id outside 0 to %d.", MaxTokens-1)
		}
		size = max(size, id+1)
	}
	if size == 0 {
		return invalid("The tokenizer's vocabulary is empty.")
	}
	t.tokens, t.ids = make([]token, size), vocab
	for text, id := range vocab {
		if t.tokens[id].kind != 0 {
			return invalid("The tokenizer gives the id %d to two tokens.", id)
		}
		t.tokens[id] = token{text: text, kind: normal}
	}
	delete(t.ids, "")
	return nil
}

func invalid(format string, args ...any) error {
	return fault.New(fault.InvalidModel, format, args...).WithHint("Save the tokenizer again with transformers.")
}

func exceeded(format string, args ...any) error {
	return fault.New(fault.LimitExceeded, format, args...).WithHint("Keep closer to the base model's tokenizer.")
}

func unsupported(format string, args ...any) error {
	return fault.New(fault.UnsupportedTokenizer, format, args...).
		WithHint("Keep the base model's tokenizer: GPT-2, SmolLM, Llama 3, Qwen, Tekken, SentencePiece BPE and WordPiece work, also with added tokens.")
}
