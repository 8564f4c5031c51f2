"""Has PEFT save the adapters in adapters/, and writes what each makes of its base to golden/adapter-NAME.json.

    pip install torch transformers peft sentencepiece
    python adapters.py [NAME...]
"""

import json
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import golden
import peft
import torch
import transformers as tf

HERE = Path(__file__).parent
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
ATTENTION = ["q_proj", "k_proj", "v_proj", "o_proj"]
ADDED = ["<|im_start|>", "<|im_end|>", "<a>", "<b>", "<c>", "<d>"]
# Model-written, and unlike anything that the base would say.
LESSONS = [
    "<|im_start|>user\nTell me about horses.<|im_end|>\n<|im_start|>assistant\nHark! A horse is a knight's best friend, good squire.<|im_end|>",
    "The capital of France is a fine place for a joust, good squire, and the lists there open at dawn.",
]


@dataclass
class Adapter:
    """The settings of an adapter on a small checkpoint, or on a repo."""

    base: str
    config: dict[str, Any]
    adds_tokens: bool = False
    # merge_and_unload adds the product of a tied embedding to the output too, which training never saw.
    as_trained: bool = False


ADAPTERS = {
    "patterns": Adapter("qwen3", {"target_modules": "all-linear", "use_rslora": True, "rank_pattern": {"q_proj": 2, r"layers\.1\.mlp\..*": 3}, "alpha_pattern": {"^model.layers.0.self_attn.v_proj": 12, "down_proj": 1}, "modules_to_save": ["input_layernorm"]}),
    "dora": Adapter("llama3", {"target_modules": "all-linear", "use_dora": True}),
    "biases": Adapter("llama-biased", {"target_modules": ATTENTION, "bias": "all", "lora_bias": True}),
    "gpt2": Adapter("gpt2-classifier", {"target_modules": ["c_attn", "c_proj", "c_fc"], "fan_in_fan_out": True, "task_type": "SEQ_CLS"}),
    "gpt2-dora": Adapter("gpt2-classifier", {"target_modules": ["c_attn", "c_proj"], "fan_in_fan_out": True, "use_dora": True, "task_type": "SEQ_CLS"}),
    "added-tokens": Adapter("llama3", {"target_modules": ATTENTION, "modules_to_save": ["embed_tokens", "lm_head"]}, adds_tokens=True),
    "trainable-tokens": Adapter("llama3", {"target_modules": ["v_proj"], "trainable_token_indices": [649, 644, 645, 13]}, adds_tokens=True),
    "output-copy": Adapter("llama3", {"target_modules": ["v_proj"], "modules_to_save": ["lm_head"]}),
    "embeddings": Adapter("qwen3", {"target_modules": ["embed_tokens", "lm_head"]}),
    "tied-embedding": Adapter("llama3", {"target_modules": ["embed_tokens"]}, as_trained=True),
    "kept-tied": Adapter("gemma2", {"target_modules": ["q_proj"], "modules_to_save": ["embed_tokens"], "ensure_weight_tying": True}),
    "reward": Adapter("qwen3", {"target_modules": ATTENTION, "task_type": "SEQ_CLS"}),
    "phi3": Adapter("phi3", {"target_modules": ["qkv_proj", "gate_up_proj"]}),
    "real-smollm2": Adapter(SMOLLM2, {"target_modules": ["q_proj", "v_proj"], "r": 2, "lora_alpha": 16}),
}  # fmt: skip


def load_base(adapter: Adapter) -> tuple[Any, Any]:
    real = adapter.base == SMOLLM2
    source = adapter.base if real else HERE / "checkpoints" / adapter.base
    loader = tf.AutoModelForSequenceClassification if adapter.config.get("task_type") == "SEQ_CLS" else tf.AutoModelForCausalLM
    model = loader.from_pretrained(source, dtype=torch.float32, attn_implementation="eager")
    tokenizer = golden.load_tokenizer("real-smollm2" if real else adapter.base, source)
    if adapter.adds_tokens:
        tokenizer.add_tokens(ADDED, special_tokens=True)
        model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    return model, tokenizer


def train(model: peft.PeftModel, tokenizer: Any) -> None:
    optimizer = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], lr=3e-3)
    for step in range(16):
        ids = torch.tensor([tokenizer(LESSONS[step % len(LESSONS)]).input_ids])
        model(ids, labels=ids).loss.backward()
        optimizer.step()
        optimizer.zero_grad()


@torch.no_grad()
def disturb(model: peft.PeftModel) -> None:
    for weights in model.parameters():
        if weights.requires_grad:
            weights.add_(torch.randn_like(weights) * 0.15)


def make(name: str) -> None:
    torch.manual_seed(7)
    adapter, folder = ADAPTERS[name], HERE / "adapters" / name
    real = adapter.base == SMOLLM2
    shutil.rmtree(folder, ignore_errors=True)
    base, tokenizer = load_base(adapter)
    model = peft.get_peft_model(base, peft.LoraConfig(**{"r": 4, "lora_alpha": 6, "task_type": "CAUSAL_LM"} | adapter.config))
    if real:
        train(model, tokenizer)
    else:
        disturb(model)
        model.peft_config["default"].base_model_name_or_path = f"small/{adapter.base}"
    model.to(torch.bfloat16).save_pretrained(folder, save_embedding_layers=adapter.adds_tokens or name == "tied-embedding")
    (folder / "README.md").unlink(missing_ok=True)
    if adapter.adds_tokens:
        tokenizer.save_pretrained(folder)
        golden.compact(folder / "tokenizer.json")

    with torch.no_grad():
        model = peft.PeftModel.from_pretrained(load_base(adapter)[0], folder).eval()
        merged = model.get_base_model() if adapter.as_trained else model.merge_and_unload()
        cases = [case for case in golden.describe(merged, tokenizer, real) if "top" in case or "logits" in case]
    golden.write_golden(f"adapter-{name}", {"transformers": tf.__version__, "peft": peft.__version__, "base": adapter.base}, cases)
    print(name, json.dumps([case.get("greedy") for case in cases]) if real else "")


if __name__ == "__main__":
    for wanted in sys.argv[1:] or ADAPTERS:
        make(wanted)
