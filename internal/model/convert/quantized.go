package convert

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model/dequant"
)

// statedQuantization returns how the config says that the weights are quantized, if it does.
func statedQuantization(c *config) dequant.Config {
	for _, settings := range []*config{c, c.section("text_config")} {
		// Early versions of compressed-tensors used the second key.
		for _, key := range []string{"quantization_config", "compression_config"} {
			if settings.has(key) {
				return dequant.ParseConfig(settings.section(key).values)
			}
		}
	}
	return dequant.Config{}
}

// takeQuantized takes a piece that belongs to a quantized matrix, and reports whether it does.
func (b *binding) takeQuantized(name string, p piece) bool {
	dot := strings.LastIndex(name, ".")
	if !b.quantization.Decodable() || dot < 0 {
		return false
	}
	module, part := name[:dot], name[dot+1:]
	if dequant.Ignores(part) {
		return true
	}
	isMatrix := len(b.rules[module+".weight"].shape) == 2
	if !isMatrix || !b.quantization.Reads(part) && (part != "weight" || !b.quantization.IsCode(p.DType)) {
		return false
	}
	if b.modules[module] == nil {
		b.modules[module] = map[string]piece{}
	}
	if _, taken := b.modules[module][part]; taken {
		b.repeated = append(b.repeated, p.Name)
	}
	b.modules[module][part] = p
	return true
}

// settleQuantized makes a tensor of each module's pieces.
func (b *binding) settleQuantized() {
	for _, module := range slices.Sorted(maps.Keys(b.modules)) {
		name, pieces, parts := module+".weight", b.modules[module], dequant.Module{}
		for part, p := range pieces {
			parts[part] = p.Tensor
		}
		t := &tensor{rule: b.rules[name]}
		inputs := t.shape[1]
		if t.transposed {
			inputs = t.shape[0]
		}
		m, err := b.quantization.Describe(parts, int64(inputs))
		if err != nil {
			b.undecodable = append(b.undecodable, fmt.Sprintf("%s %v", module, err))
			b.excused[name] = true
			continue
		}
		if b.bound[name] != nil {
			b.repeated = append(b.repeated, m.Codes.Name)
		}
		t.quantized = m
		for _, p := range pieces {
			if p.Tensor == m.Codes {
				t.weights = p
			} else if slices.Contains(m.Tables(), p.Tensor) {
				t.tables = append(t.tables, p)
			}
		}
		b.bound[name] = t
	}
	if b.quantization.Method == dequant.GPTQ {
		// AutoGPTQ gave every layer a bias, of zeros where the model has none.
		b.unknown = slices.DeleteFunc(b.unknown, func(name string) bool {
			module, isBias := strings.CutSuffix(b.bareName(name), ".bias")
			return isBias && b.modules[module] != nil
		})
	}
}

func (b *binding) quantizationWarnings() []string {
	switch method := b.quantization.Method; {
	case len(b.modules) > 0:
		return []string{fmt.Sprintf("The weights are quantized with %s. They are decoded and, for any quantization but F16, rounded a second time: "+
			"the original weights give a better build.", method)}
	case method != "":
		return []string{fmt.Sprintf("config.json says that the weights are quantized with %.40s, but they are plain floats: "+
			"its quantization_config is ignored.", method)}
	}
	return nil
}

// quantizedFault refuses weights that cannot be decoded. Found is the method that their tensors suggest.
func quantizedFault(stated dequant.Config, found string) *fault.Error {
	const original = "Use the original weights in BF16, F16 or F32"
	f := fault.New(fault.UnsupportedWeights, "The weights are already quantized with %.40s, in a form that is not decoded here.", cmp.Or(stated.Method, found))
	switch {
	case stated.Obstacle != "":
		f = fault.New(fault.UnsupportedWeights, "The weights are already quantized with %s, and its %s is not decoded here.", stated.Method, stated.Obstacle)
	case cmp.Or(stated.Method, found) == dequant.BitsAndBytes:
		f = f.WithCause(errBitsAndBytes)
	case stated.Method == "":
		return fault.New(fault.UnsupportedWeights, "The weights are already quantized with %s, but config.json does not say how.", found).
			WithHint(original + ", or put the quantizer's settings under quantization_config.")
	}
	return f.WithHint(original + ", or a copy in FP8, compressed-tensors (W4A16, W8A8), GPTQ or AWQ (GEMM).")
}

// quantizedBy recognizes quantized weights by their tensors alone.
func quantizedBy(shards []*shard) string {
	method := ""
	for _, s := range shards {
		for _, t := range s.header.Tensors {
			switch {
			case strings.HasSuffix(t.Name, ".g_idx"):
				return dequant.GPTQ
			case strings.HasPrefix(t.DType, "F8_"):
				return dequant.FP8
			case hasAnySuffix(t.Name, ".absmax", ".SCB"):
				return dequant.BitsAndBytes
			case strings.HasSuffix(t.Name, ".qweight"):
				method = "AWQ or GPTQ"
			}
		}
	}
	return method
}
