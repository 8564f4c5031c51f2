package convert_test

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tiltyard/tiltyard/internal/fault"
	"github.com/tiltyard/tiltyard/internal/model/convert"
	"github.com/tiltyard/tiltyard/internal/model/modeltest"
	"github.com/tiltyard/tiltyard/internal/model/tiny"
)

func TestTrainersWrappersLeaveTheTensorsAsTheyAre(t *testing.T) {
	usual := inspect(t, modeltest.Write(t, with())).Info()
	for _, names := range [][2]string{
		{"module.", ""}, {"module.module.", ""}, {"_orig_mod.", ""}, {"base_model.model.", ""}, {"_forward_module.model.", ""},
		{"pretrained_model.", ""}, {"module._orig_mod.", "._orig_mod"}, {"_fsdp_wrapped_module.", "._fsdp_wrapped_module._checkpoint_wrapped_module"},
	} {
		plan := inspect(t, modeltest.Write(t, with(func(c *tiny.Checkpoint) {
			for i, tensor := range c.Tensors {
				c.Tensors[i].Name = names[0] + strings.Replace(tensor.Name, "layers.1", "layers.1"+names[1], 1)
			}
		})))
		require.Equal(t, usual, plan.Info(), names)
		require.Empty(t, plan.Warnings())
		_, err := plan.Write(t.Context(), io.Discard, convert.Options{})
		require.NoError(t, err)
	}
}

func TestAWrappersClassGivesWayToTheModelType(t *testing.T) {
	classifier := modeltest.Options{Labels: []string{"a", "b"}}
	for _, c := range []struct {
		named, want string
		options     modeltest.Options
	}{
		{"FSDPLlamaForCausalLM", "LlamaForCausalLM", with()},
		{"OptimizedModule", "LlamaForCausalLM", with()},
		{"PeftModelForCausalLM", "Qwen2ForCausalLM", modeltest.Options{Architecture: modeltest.Qwen2}},
		{"FSDPGPT2LMHeadModel", "GPT2LMHeadModel", modeltest.Options{Architecture: modeltest.GPT2}},
		{"FSDPLlamaForSequenceClassification", "LlamaForSequenceClassification", classifier},
		{"PeftModelForSequenceClassification", "LlamaForSequenceClassification", classifier},
	} {
		c.options.Oddities = []modeltest.Oddity{modeltest.Setting("architectures", []string{c.named})}
		plan := inspect(t, modeltest.Write(t, c.options))
		require.Equal(t, c.want, plan.Info().Architecture)
		require.Len(t, plan.Warnings(), 1)
		require.Contains(t, plan.Warnings()[0], c.named)
	}
}

func TestTheTensorsDecideWhetherAModelIsQuantized(t *testing.T) {
	for method, config := range map[string]map[string]any{
		"GPTQ": {"quant_method": "gptq"}, "AWQ": {"quant_method": "awq"}, "FP8": {"quant_method": "fbgemm_fp8"},
		"bitsandbytes": {"load_in_4bit": true}, "compressed-tensors": {"quant_method": "compressed-tensors"},
	} {
		files := modeltest.InMemory(t, modeltest.Write(t, with(modeltest.Setting("quantization_config", config))))
		warnings := inspect(t, files).Warnings()
		require.Len(t, warnings, 1)
		require.Contains(t, warnings[0], "quantized with "+method+", but they are plain floats")

		files[weights] = bytes.Replace(files[weights], []byte(`"BF16"`), []byte(`"I16" `), 1)
		faults := refusal(t, files)
		require.Len(t, faults, 1)
		require.Equal(t, fault.UnsupportedWeights, faults[0].Code)
		require.Contains(t, faults[0].Message, "already quantized with "+method)
	}
}
