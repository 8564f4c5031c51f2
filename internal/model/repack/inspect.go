package repack

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model"
	"github.com/tiltyard/tiltyard/internal/model/convert"
	"github.com/tiltyard/tiltyard/internal/model/gguf"
	"github.com/tiltyard/tiltyard/internal/model/tokenizer"
)

const convertAgain = "Convert the model again with a current llama.cpp."

// Inspect reads the headers of a model's files, which are in the order of its split, and none of its weights.
func Inspect(ctx context.Context, source model.Source, files []model.File, limits convert.Limits) (*Plan, error) {
	parts, err := readParts(ctx, source, files, limits)
	if err != nil {
		return nil, err
	}
	p := &Plan{source: source, parts: parts}
	if err := p.joinParts(); err != nil {
		return nil, err
	}
	first := parts[0]
	p.settings, err = readSettings(first)
	if err != nil {
		return nil, err
	}
	embedding := p.tensors[embeddingName]
	if len(embedding.Shape) != 2 {
		return nil, invalid("%s has no matrix %s.", first.name, embeddingName)
	}
	rows := embedding.Shape[1]
	if rows > tokenizer.MaxTokens {
		return nil, fault.New(fault.ModelTooLarge, "The embedding has %d rows, and the limit is %d.", rows, tokenizer.MaxTokens)
	}
	p.family = families[p.settings.architecture]
	fitted, vocabularyErr := tokenizer.FromGGUF(first.Metadata, first.name, int(rows))
	if err := errors.Join(p.checkTensors(int(rows)), vocabularyErr); err != nil {
		return nil, err
	}
	p.info.Vocabulary, p.vocabulary, p.chatTemplate = fitted.Vocabulary, fitted.Metadata, fitted.ChatTemplate
	p.warnings = append(p.warnings, fitted.Warnings...)
	p.info.NeedsLlamaServer = p.lackedByBuiltIn()
	return p, nil
}

// checkTensors holds the tensors to the shape that the metadata states, and describes the model by it.
func (p *Plan) checkTensors(rows int) error {
	s, err := p.settings.shape(rows, p.family != nil)
	if err != nil {
		return err
	}
	p.info = model.Info{
		Architecture: p.settings.architecture, ContextTokens: s.context, Layers: s.layers, HiddenSize: s.hidden,
		Heads: s.heads, KVHeads: s.kvHeads, HeadSize: s.headSize, VocabularySize: rows,
		Experts: s.experts, ActiveExperts: s.activeExperts, ExpertSize: s.expertSize,
	}
	for _, t := range p.tensors {
		if !strings.HasPrefix(t.Name, "rope_") {
			p.info.Parameters += t.Weights()
		}
	}
	if p.family == nil {
		return checkAnyLayout(p.tensors, s)
	}
	p.info.Architecture = p.family.classOf(s)
	if window := p.settings.count("attention.sliding_window", s.context, gguf.MaxContext); p.family.ignoresWindow && window > 0 && window < s.context {
		p.info.ContextTokens = window
		p.warnings = append(p.warnings, fmt.Sprintf("The context is limited to the model's sliding window of %d tokens.", window))
	}
	return p.family.check(p.tensors, s, p.settings)
}

// builtInSplitters are the pre-tokenizers that the built-in engine knows. For any other it would only warn.
const builtInSplitters = `default llama3 llama-v3 llama-bpe falcon3 falcon-h1 pixtral midm-2.0 lfm2 deepseek-llm deepseek-coder deepseek-v3
	falcon mpt starcoder gpt-2 phi-2 jina-es jina-de gigachat jina-v2-es jina-v2-de a.x-4.0 mellum jina-v1-en jina-v2-code roberta-bpe refact
	command-r qwen2 deepseek-r1-qwen kormo stablelm2 olmo dbrx smaug-bpe poro-chat glm4 chatglm-bpe viking jais tekken smollm codeshell bloom
	gpt3-finnish exaone exaone4 chameleon minerva-7b megrez gpt-4o llama4 superbpe trillion granite-docling bailingmoe bailingmoe2 llada-moe
	seed-coder hunyuan hunyuan-dense kimi-k2 grok-2 afmoe minimax-m2`

// lastBuiltInType is the id of MXFP4, the newest type of the built-in engine.
const lastBuiltInType = 39

// lackedByBuiltIn names the first thing in the model that only llama-server has, or nothing.
func (p *Plan) lackedByBuiltIn() string {
	if p.family == nil {
		return "the architecture " + p.settings.architecture
	}
	metadata := p.parts[0].Metadata
	splitter, named := metadata["tokenizer.ggml.pre"].(string)
	if named && metadata["tokenizer.ggml.model"] == "gpt2" && !slices.Contains(strings.Fields(builtInSplitters), splitter) {
		return "the pre-tokenizer " + splitter
	}
	for _, name := range slices.Sorted(maps.Keys(p.tensors)) {
		if t := p.tensors[name]; t.Type > lastBuiltInType {
			return "the tensor type " + gguf.FormatOf(t.Type).Name
		}
	}
	return ""
}

func invalid(format string, args ...any) *fault.Error {
	return fault.New(fault.InvalidModel, format, args...).WithHint(convertAgain)
}
