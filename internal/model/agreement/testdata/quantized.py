"""Has each library quantize a small model into quantized/, and records how the same library decodes the saved file.

    pip install torch transformers compressed-tensors gptqmodel
    pip install --no-deps autoawq
    python quantized.py [NAME...]

The scales come from each group's range. Calibration would choose others, and store them in the same way.
"""

import hashlib
import importlib.metadata
import importlib.util
import json
import shutil
import sys
import types
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers as tf
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer, models, pre_tokenizers

HERE = Path(__file__).parent
SHAPE = {
    "hidden_size": 32, "intermediate_size": 96, "num_hidden_layers": 1, "num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 16,
    "vocab_size": 257, "max_position_embeddings": 512, "tie_word_embeddings": True, "eos_token_id": 256,
}  # fmt: skip
EXPERTS = {"num_experts": 3, "num_experts_per_tok": 2, "moe_intermediate_size": 32, "norm_topk_prob": True}
GROUP = 16

Tensors = dict[str, torch.Tensor]


def small_model(folder: Path, dtype: torch.dtype, experts: bool = False) -> Any:
    vocab = {text: i for i, text in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}
    tokenizer = Tokenizer(models.BPE(vocab, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.add_special_tokens(["<|endoftext|>"])
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    model = tf.Qwen3MoeForCausalLM(tf.Qwen3MoeConfig(**SHAPE, **EXPERTS)) if experts else tf.Qwen3ForCausalLM(tf.Qwen3Config(**SHAPE))
    for name, weights in model.named_parameters():
        if "proj" in name:
            weights.normal_(0.0, 0.2)
            # Rows with no weight below zero have a zero point of 0, which GPTQ's first format cannot store as it is.
            weights[..., ::5, :].abs_()
    return model.to(dtype)


def by_layer(folder: Path, model: Any, config: dict[str, Any], pack: Callable[[torch.Tensor], Tensors], unpack: Callable[[Tensors, torch.Size], torch.Tensor]) -> Tensors:
    """Saves a model whose projections have each gone through pack, and returns what unpack makes of the file."""
    model.save_pretrained(folder)
    path = folder / "model.safetensors"
    tensors = {name: t.clone() for name, t in load_file(path).items()}
    shapes = {name.removesuffix("weight"): t.shape for name, t in tensors.items() if name.endswith("_proj.weight")}
    for module in shapes:
        tensors |= {module + part: t.contiguous() for part, t in pack(tensors.pop(module + "weight")).items()}
    save_file(tensors, path, {"format": "pt"})
    settings = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(settings | {"quantization_config": config}, indent=2, default=str) + "\n")
    saved = load_file(path)
    return {module: unpack({name.removeprefix(module): t for name, t in saved.items() if name.startswith(module)}, shape) for module, shape in shapes.items()}


def linear_of(weights: torch.Tensor) -> torch.nn.Linear:
    linear = torch.nn.Linear(weights.shape[1], weights.shape[0], bias=False)
    linear.weight.data = weights
    return linear


def round_to_nearest(weights: torch.Tensor, bits: int, groups: torch.Tensor) -> tuple[torch.nn.Linear, torch.Tensor, torch.Tensor]:
    """Returns a layer of weights on the grid, as the packers want it, with a scale and a zero point for each row and group."""
    parts = torch.stack([weights[:, groups == group].float() for group in groups.unique()], 1)
    low, high = parts.amin(-1).clamp(max=0), parts.amax(-1).clamp(min=0)
    scales = ((high - low) / (2**bits - 1)).half().float()
    zeros = (-low / scales).round()
    codes = ((weights / scales[:, groups]).round() + zeros[:, groups]).clamp(0, 2**bits - 1)
    return linear_of((codes - zeros[:, groups]) * scales[:, groups]), scales, zeros


def fp8(folder: Path) -> tuple[str, Tensors]:
    from transformers.integrations.finegrained_fp8 import Fp8Dequantize, Fp8Quantize

    config = tf.FineGrainedFP8Config(weight_block_size=(8, 16))
    quantizer = types.SimpleNamespace(quantization_config=config)

    def pack(weights: torch.Tensor) -> Tensors:
        return {name.removeprefix("m."): t for name, t in Fp8Quantize(quantizer).convert({"m.weight": weights}).items()}

    def unpack(parts: Tensors, _: torch.Size) -> torch.Tensor:
        return Fp8Dequantize(quantizer).convert(parts)["weight"]

    return "transformers", by_layer(folder, small_model(folder, torch.bfloat16, experts=True), json.loads(config.to_json_string(use_diff=False)), pack, unpack)


def gptq(folder: Path, bits: int, version: str = "gptq", reordered: bool = False, experts: bool = False) -> tuple[str, Tensors]:
    from gptqmodel import QuantizeConfig
    from gptqmodel.nn_modules.qlinear.torch import TorchLinear
    from gptqmodel.utils.model import convert_gptq_v1_to_v2_format_module, convert_gptq_v2_to_v1_format_module

    config = QuantizeConfig(bits=bits, group_size=GROUP, sym=False, desc_act=reordered, format=version, offload_to_disk=False)

    def layer(shape: torch.Size) -> Any:
        return TorchLinear(bits=bits, group_size=GROUP, sym=False, desc_act=reordered, in_features=shape[1], out_features=shape[0])

    def pack(weights: torch.Tensor) -> Tensors:
        groups = (torch.randperm if reordered else torch.arange)(weights.shape[1]) // GROUP
        module = layer(weights.shape)
        module.pack_original(*round_to_nearest(weights, bits, groups), groups.int())
        if version == "gptq":
            convert_gptq_v2_to_v1_format_module(module, config)
        return module.state_dict()

    def unpack(parts: Tensors, shape: torch.Size) -> torch.Tensor:
        module = layer(shape)
        module.load_state_dict(parts)
        if version == "gptq":
            convert_gptq_v1_to_v2_format_module(module, bits, torch.int32)
        return module.dequantize_weight().T

    settings = {key: value for key, value in config.to_dict().items() if key != "meta"}
    return "gptqmodel", by_layer(folder, small_model(folder, torch.float16, experts), json.loads(json.dumps(settings, default=str)), pack, unpack)


def awq(folder: Path) -> tuple[str, Tensors]:
    # The package's own start imports models that version 5 of transformers no longer has.
    sys.modules["awq"] = importlib.util.module_from_spec(importlib.util.find_spec("awq"))
    from awq.modules.linear.gemm import WQLinear_GEMM
    from awq.utils.packing_utils import dequantize_gemm

    def pack(weights: torch.Tensor) -> Tensors:
        linear, scales, zeros = round_to_nearest(weights, 4, torch.arange(weights.shape[1]) // GROUP)
        return WQLinear_GEMM.from_linear(linear, 4, GROUP, scales=scales.T.contiguous(), zeros=zeros.T.contiguous()).state_dict()

    def unpack(parts: Tensors, _: torch.Size) -> torch.Tensor:
        return dequantize_gemm(parts["qweight"], parts["qzeros"], parts["scales"], 4, GROUP).T

    config = {"quant_method": "awq", "zero_point": True, "group_size": GROUP, "bits": 4, "version": "gemm", "modules_to_not_convert": None}
    return "autoawq", by_layer(folder, small_model(folder, torch.float16), config, pack, unpack)


def compressed(folder: Path, preset: str, **changes: Any) -> tuple[str, Tensors]:
    from compressed_tensors import ModelCompressor
    from compressed_tensors.quantization import QuantizationArgs, QuantizationConfig, apply_quantization_config, preset_name_to_scheme
    from compressed_tensors.quantization.utils import calculate_qparams

    scheme = preset_name_to_scheme(preset, ["Linear"])
    scheme.weights = QuantizationArgs(**scheme.weights.model_dump(exclude={"zp_dtype"}) | changes)
    model = small_model(folder, torch.bfloat16)
    apply_quantization_config(model, QuantizationConfig(config_groups={"group_0": scheme}, ignore=["lm_head"]))
    layers = {name + ".": module for name, module in model.named_modules() if name.endswith("_proj")}
    for module in layers.values():
        rows, groups = (*module.weight_scale.shape, 1)[:2]
        parts = module.weight.reshape(rows, module.weight.shape[0] // rows, groups, -1)
        scales, zeros = calculate_qparams(parts.amin((1, 3)), parts.amax((1, 3)), scheme.weights)
        module.weight_scale.copy_(scales.reshape(module.weight_scale.shape))
        for name, values in {"weight_zero_point": zeros, "input_scale": torch.ones(1), "input_zero_point": torch.zeros(1)}.items():
            if hasattr(module, name):
                getattr(module, name).copy_(values.reshape(getattr(module, name).shape))
    compressor = ModelCompressor.from_pretrained_model(model)
    compressor.compress_model(model)
    model.save_pretrained(folder)
    compressor.update_config(folder)
    compressor.decompress_model(model)
    return "compressed-tensors", {name: module.weight for name, module in layers.items()}


FORMS = {
    "fp8-blocks-experts": fp8,
    "gptq-4": partial(gptq, bits=4),
    "gptq-4-reordered-experts": partial(gptq, bits=4, reordered=True, experts=True),
    "gptq-8-v2": partial(gptq, bits=8, version="gptq_v2"),
    "gptq-3": partial(gptq, bits=3),
    "gptq-2": partial(gptq, bits=2),
    "awq": awq,
    "compressed-w4a16": partial(compressed, preset="W4A16", group_size=GROUP),
    "compressed-w4a16-asymmetric": partial(compressed, preset="W4A16_ASYM", group_size=GROUP),
    "compressed-w8a8": partial(compressed, preset="W8A8"),
    "compressed-w8a16": partial(compressed, preset="W8A16", group_size=GROUP),
    "compressed-fp8-tensor": partial(compressed, preset="FP8"),
    "compressed-fp8-rows": partial(compressed, preset="FP8_DYNAMIC"),
    "compressed-fp8-blocks": partial(compressed, preset="FP8_BLOCK", block_structure=[8, 16]),
}


def make(name: str) -> None:
    torch.manual_seed(7)
    folder = HERE / "quantized" / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    library, decoded = FORMS[name](folder)
    (folder / "generation_config.json").unlink(missing_ok=True)
    # A library gives its weights in the type of the scales. Adding zero takes the sign from a zero.
    (dtype,) = {{torch.float32: "F32", torch.float16: "F16", torch.bfloat16: "BF16"}[t.dtype] for t in decoded.values()}
    digests = {module + "weight": hashlib.sha256((t.float() + 0.0).contiguous().numpy().tobytes()).hexdigest()[:16] for module, t in decoded.items()}
    record = {"library": library, "version": importlib.metadata.version(library), "type": dtype, "digests": digests}
    (HERE / "golden" / f"quantized-{name}.json").write_text(json.dumps(record, indent=1) + "\n")


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    for wanted in sys.argv[1:] or FORMS:
        make(wanted)
