package llama

// #include <stdlib.h>
// #include "shim.h"
import "C"

import (
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/tiltyard/tiltyard/internal/serving/engine/schedule"
)

// SequenceIDs is the number of sequences that llama.cpp can tell apart in a unified cache.
const SequenceIDs = 256

// ContextOptions sizes a Context.
type ContextOptions struct {
	// Cells is the number of tokens that the cache holds, for all sequences together.
	Cells int
	// BatchTokens is the length of the longest batch.
	BatchTokens int
	Threads     int
	// States makes Output return final hidden states in place of logits.
	States bool
}

// Context is a model's cache with the threads that fill it. It is a schedule.Backend. Only
// SetThreads and LastProgress may be called beside another method.
type Context struct {
	context *C.struct_llama_context
	memory  *C.struct_llama_memory_i
	batch   C.struct_llama_batch
	pulse   *C.int64_t

	states     bool
	outputSize int
	// window is how far back sliding attention looks, or 0.
	window int

	wantedThreads atomic.Int32
	threads       int32
	crew          *C.struct_ty_crew
}

// NewContext allocates a cache for the model.
func (m *Model) NewContext(options ContextOptions) (*Context, error) {
	params := C.llama_context_default_params()
	params.n_ctx = C.uint32_t(max(options.Cells, options.BatchTokens))
	params.n_batch = C.uint32_t(options.BatchTokens)
	params.n_ubatch = params.n_batch
	params.pooling_type = C.LLAMA_POOLING_TYPE_NONE
	// This makes attention a single operation, which package kernel takes over.
	params.flash_attn_type = C.LLAMA_FLASH_ATTN_TYPE_ENABLED
	params.embeddings = C.bool(options.States)
	params.kv_unified, params.swa_full, params.no_perf = true, true, true
	params.offload_kqv, params.op_offload = false, false

	c := &Context{
		pulse:      (*C.int64_t)(C.calloc(1, C.sizeof_int64_t)),
		states:     options.States,
		outputSize: m.VocabularySize(),
		window:     int(C.llama_model_n_swa(m.model)),
	}
	if options.States {
		c.outputSize = int(C.llama_model_n_embd(m.model))
	}
	err := try("allocate the cache", func() bool {
		c.context = C.ty_new_context(m.model, params, c.pulse)
		return c.context != nil
	})
	if err != nil {
		C.free(unsafe.Pointer(c.pulse))
		return nil, err
	}
	c.memory = C.llama_get_memory(c.context)
	c.batch = C.llama_batch_init(C.int32_t(options.BatchTokens), 0, 1)
	c.threads, c.crew = 1, C.ty_crew_new(1)
	c.SetThreads(options.Threads)
	return c, nil
}

// Close frees the cache and ends the threads.
func (c *Context) Close() {
	C.llama_free(c.context)
	C.llama_batch_free(c.batch)
	C.ty_crew_free(c.crew)
	C.free(unsafe.Pointer(c.pulse))
}

// Decode runs the model over a batch and adds its tokens to the cache.
func (c *Context) Decode(batch []schedule.Token) error {
	n := len(batch)
	ids, positions := unsafe.Slice(c.batch.token, n), unsafe.Slice(c.batch.pos, n)
	counts, sequences := unsafe.Slice(c.batch.n_seq_id, n), unsafe.Slice(c.batch.seq_id, n)
	outputs := unsafe.Slice(c.batch.logits, n)
	for i, token := range batch {
		ids[i], positions[i] = C.int32_t(token.ID), C.int32_t(token.Position)
		counts[i], *sequences[i] = 1, C.int32_t(token.Sequence)
		outputs[i] = 0
		if token.Output {
			outputs[i] = 1
		}
	}
	c.batch.n_tokens = C.int32_t(n)

	c.resizeCrew()
	return try("decode", func() bool { return C.ty_decode(c.context, c.crew, c.batch) == 0 })
}

// Output returns the logits or the state of the last batch's token at index, until the next Decode.
func (c *Context) Output(index int) []float32 {
	var row *C.float
	if c.states {
		row = C.llama_get_embeddings_ith(c.context, C.int32_t(index))
	} else {
		row = C.llama_get_logits_ith(c.context, C.int32_t(index))
	}
	return unsafe.Slice((*float32)(row), c.outputSize)
}

// CanShare reports whether the cache still holds all that is needed to go on from the sequence's
// first length tokens. Sliding attention gives up the cells that have left its window.
func (c *Context) CanShare(sequence, length int) bool {
	return c.window == 0 || int(C.llama_memory_seq_pos_min(c.memory, C.int32_t(sequence))) <= max(0, length-c.window)
}

// Share makes the first length tokens of source the start of the empty sequence target.
func (c *Context) Share(source, target, length int) {
	C.llama_memory_seq_cp(c.memory, C.int32_t(source), C.int32_t(target), 0, C.int32_t(length))
}

// Drop empties a sequence.
func (c *Context) Drop(sequence int) { C.llama_memory_seq_rm(c.memory, C.int32_t(sequence), -1, -1) }

// LastProgress returns, to the second, when a decode last finished one of its operations.
func (c *Context) LastProgress() time.Time { return time.Unix(int64(C.ty_read_pulse(c.pulse)), 0) }

// SetThreads sets the number of threads from the next Decode on.
func (c *Context) SetThreads(threads int) { c.wantedThreads.Store(int32(threads)) }

func (c *Context) resizeCrew() {
	wanted := c.wantedThreads.Load()
	if wanted == c.threads {
		return
	}
	C.ty_crew_free(c.crew)
	c.threads, c.crew = wanted, C.ty_crew_new(C.int(wanted))
}
