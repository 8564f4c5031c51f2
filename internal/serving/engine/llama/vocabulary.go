package llama

// #include <stdlib.h>
// #include "shim.h"
import "C"

import (
	"errors"
	"slices"
	"unicode/utf8"
	"unsafe"
)

// maxWordBytes is the longest stretch without a word break that is tokenized in one piece. It keeps
// the pre-tokenizer's recursion within the stack that the shim gives it.
const maxWordBytes = 32 << 10

// VocabularySize returns the number of tokens.
func (m *Model) VocabularySize() int { return int(C.llama_vocab_n_tokens(m.vocab)) }

// Tokenize returns the ids of plain text. It adds no token and reads no control token.
func (m *Model) Tokenize(text string) ([]int32, error) {
	ids := []int32{}
	for text != "" {
		piece := text[:safeLength(text)]
		text = text[len(piece):]
		// SentencePiece may spell a space in three byte tokens, and puts one before each fragment.
		out := make([]int32, 4*len(piece)+4)
		count := C.ty_tokenize(m.vocab, (*C.char)(unsafe.Pointer(unsafe.StringData(piece))), C.int32_t(len(piece)),
			(*C.int32_t)(&out[0]), C.int32_t(len(out)))
		if count < 0 {
			return nil, errors.New("llama.cpp could not tokenize the text")
		}
		ids = append(ids, out[:count]...)
	}
	return ids, nil
}

// safeLength returns how much of text comes before a word grows past maxWordBytes.
func safeLength(text string) int {
	wordStart := 0
	for i := 1; i < len(text); i++ {
		if text[i] == ' ' && isAlphanumeric(text[i-1]) {
			wordStart = i
		}
		if i-wordStart >= maxWordBytes && utf8.RuneStart(text[i]) {
			return i
		}
	}
	return len(text)
}

func isAlphanumeric(b byte) bool { return '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z' }

// Piece returns a token's bytes, and whether they are hidden from readers, as a control token's are.
func (m *Model) Piece(id int32) (piece []byte, hidden bool) {
	read := func(capacity int) int {
		piece = make([]byte, capacity)
		return int(C.llama_token_to_piece(m.vocab, C.int32_t(id), (*C.char)(unsafe.Pointer(&piece[0])), C.int32_t(capacity), 0, true))
	}
	length := read(32)
	if length < 0 {
		length = read(-length)
	}
	const hiddenKinds = C.LLAMA_TOKEN_ATTR_CONTROL | C.LLAMA_TOKEN_ATTR_UNKNOWN | C.LLAMA_TOKEN_ATTR_UNUSED
	return piece[:length], C.llama_vocab_get_attr(m.vocab, C.int32_t(id))&hiddenKinds != 0
}

// IsEnd reports whether the token ends a reply.
func (m *Model) IsEnd(id int32) bool {
	return bool(C.llama_vocab_is_eog(m.vocab, C.int32_t(id))) || slices.Contains(m.listedEnds, id)
}

func readListedEnds(path *C.char) []int32 {
	file := C.gguf_init_from_file(path, C.struct_gguf_init_params{no_alloc: true})
	if file == nil {
		return nil
	}
	defer C.gguf_free(file)
	name := C.CString("tokenizer.ggml.eos_token_ids")
	defer C.free(unsafe.Pointer(name))

	key := C.gguf_find_key(file, name)
	if key < 0 || C.gguf_get_kv_type(file, key) != C.GGUF_TYPE_ARRAY {
		return nil
	}
	if kind := C.gguf_get_arr_type(file, key); kind != C.GGUF_TYPE_INT32 && kind != C.GGUF_TYPE_UINT32 {
		return nil
	}
	return slices.Clone(unsafe.Slice((*int32)(C.gguf_get_arr_data(file, key)), C.gguf_get_arr_n(file, key)))
}
