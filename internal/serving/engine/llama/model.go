// Package llama is the binding to llama.cpp: a model, its vocabulary, and a context that decodes
// batches. It trusts its callers, since llama.cpp ends the process on input that is out of range.
package llama

// #cgo CXXFLAGS: -std=c++17
// #include <stdlib.h>
// #include "shim.h"
import "C"

import (
	"fmt"
	"runtime"
	"strings"
	"unsafe"

	// This package holds llama.cpp's sources, which cgo compiles and links.
	_ "github.com/ollama/ollama/llama/llama.cpp/src"

	"github.com/tiltyard/tiltyard/internal/serving/engine/kernel"
)

// Model is a loaded GGUF file. Its methods are safe for concurrent use.
type Model struct {
	model *C.struct_llama_model
	vocab *C.struct_llama_vocab
	// listedEnds holds the end tokens beyond the three that llama.cpp reads from a file.
	listedEnds []int32
}

// Load maps a GGUF file into memory. With vocabularyOnly it reads no weights.
func Load(path string, vocabularyOnly bool) (*Model, error) {
	C.ty_init((*C.struct_ty_kernel)(kernel.Fastest().Functions()))
	cPath := C.CString(path)
	defer C.free(unsafe.Pointer(cPath))

	m := &Model{}
	err := try("load the model", func() bool {
		m.model = C.ty_load(cPath, C.bool(vocabularyOnly))
		return m.model != nil
	})
	if err != nil {
		return nil, err
	}
	m.vocab = C.llama_model_get_vocab(m.model)
	if !vocabularyOnly {
		m.listedEnds = readListedEnds(cPath)
	}
	return m, nil
}

// Close frees the model. Its contexts must be closed first.
func (m *Model) Close() { C.llama_model_free(m.model) }

// Positions returns the length of the longest sequence that the model was made for.
func (m *Model) Positions() int { return int(C.llama_model_n_ctx_train(m.model)) }

// IsEncoder reports whether every token sees the whole input, as in BERT.
func (m *Model) IsEncoder() bool {
	architecture := m.metadata("general.architecture")
	return architecture == "bert" || m.metadata(architecture+".attention.causal") == "false"
}

func (m *Model) metadata(key string) string {
	cKey := C.CString(key)
	defer C.free(unsafe.Pointer(cKey))
	var value [128]C.char
	C.llama_model_meta_val_str(m.model, cKey, &value[0], C.size_t(len(value)))
	return C.GoString(&value[0])
}

// Vectorized reports whether llama.cpp was compiled with the vector instructions that its kernels use.
func Vectorized() bool { return C.ggml_cpu_has_avx2() != 0 || C.ggml_cpu_has_neon() != 0 }

// try turns a failed call into an error that holds what llama.cpp logged on this thread meanwhile.
func try(what string, call func() (ok bool)) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if call() {
		return nil
	}
	var text [2048]C.char
	length := C.ty_take_errors(&text[0], C.size_t(len(text)))
	return fmt.Errorf("llama.cpp could not %s: %s", what, strings.TrimSpace(C.GoStringN(&text[0], C.int(length))))
}
