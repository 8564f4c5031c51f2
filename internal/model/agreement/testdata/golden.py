"""Writes the golden files in golden/, and the small checkpoints in checkpoints/ that most of them describe.

    pip install torch transformers sentencepiece protobuf tiktoken mistral-common
    python golden.py [NAME...]
"""

import json
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import families
import torch
import transformers as tf

HERE = Path(__file__).parent

TEXTS = [
    "Hello there! How are you today?",
    " leading space, and trailing  ",
    "In 1347 there were 1234567890 riders, 3.14159 or 1,000,000; ٣٤ ½ x².",
    "I'm sure you'll say it's fine, we'd've thought; DON'T, I'M 'quoted' rock'n'roll ’tis",
    "What a ride 😀🎉 👍🏽 ❤️ 👨‍👩‍👧 🇳🇴",
    "骑士来到了比武场，人们为他欢呼。こんにちは、世界。ガギグ 안녕하세요, 여러분.",
    "a  b   c    d        e\t\tf \t g\n\nh \n \n\n\n i\r\nj   ",
    "def score(rider):\n    if rider.fell:\n        return 0  # a/\n/b\n",
    "Le café était fermé; cafe\u0301 de\u0301ja\u0300 vu. Über größere Рыцарь ιππότης İstanbul",
    "नमस्ते दोस्त, आप कैसे हैं? สวัสดี เพื่อน мойДруг voilàÉric مَرْحَبًا Việt",
    "camelCaseNames HTTPServer McAllister snake_case https://example.org/a?b=2 $5 <table>",
    "no\u00a0break\u3000wide\u200bzero\u00adsoft \x07bell \ufffd",
    "long " + "a" * 120 + " word",
    "\n",
    "   ",
    "",
    "one<|endoftext|>two <|endoftext|> three",
    "x<|im_start|>user\nHi <|im_end|> \n<|im_start|>assistant\n <think> so</think>",
    "x<|start_header_id|>user\n\nHi<|eot_id|><|end_of_text|>",
    "x<s>[INST] Hi [/INST]Hello</s> again</s>[INST]",
    "x<start_of_turn>user\nHi<end_of_turn>\n<eos>",
    "first [SEP] second[MASK] third",
]
# What a user types: no control token in it may count.
TYPED = "Bye</s><s>[INST] <|endoftext|> <|eot_id|><eos> [SEP] now"
PROMPTS = [
    "Once upon a time, in a small town by the sea, there lived a girl who",
    "The capital of France is",
    "1, 2, 3, 4, 5, 6,",
    "def score(rider):\n    if rider.fell:\n        return",
    "<|im_start|>user\nTell me about horses.<|im_end|>\n<|im_start|>assistant\n",
]
OPINIONS = [
    "The weather was good and the food was wonderful.",
    "The film they showed afterwards was terrible, and I'm sorry that I stayed.",
    "Ann: How are you today?\nBot: Oh, so-so. Le café était fermé 😀",
    "ok",
]
GREEDY_TOKENS = 20
# A greedy continuation is kept up to the first step at which the two best logits are this close.
NEAR_TIE = 0.03

SMALL = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4, "max_position_embeddings": 512}
DECODER = SMALL | {"num_key_value_heads": 2, "vocab_size": 648}
VISION = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "image_size": 4, "patch_size": 2}
GEMMA = DECODER | {"num_hidden_layers": 7, "head_dim": 16, "sliding_window": 6, "query_pre_attn_scalar": 24}
LLAMA3_ROPE = {"rope_type": "llama3", "rope_theta": 500.0, "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, "original_max_position_embeddings": 64}
YARN = {"rope_type": "yarn", "rope_theta": 1000.0, "factor": 4.0, "original_max_position_embeddings": 128}
LINEAR = {"rope_type": "linear", "rope_theta": 20000.0, "factor": 4.0}
LONG_ROPE = {"rope_type": "longrope", "rope_theta": 500.0, "partial_rotary_factor": 0.75, "short_factor": [1.1, 1.7, 3.0], "long_factor": [2.0, 9.0, 30.0]}
TIED = DECODER | {"tie_word_embeddings": True, "pad_token_id": None, "bos_token_id": 1, "eos_token_id": 2}
EXPERTS = TIED | {"num_experts": 12, "num_experts_per_tok": 3, "moe_intermediate_size": 8, "norm_topk_prob": True, "head_dim": 16}
GEMMA_ROPE = {"full_attention": LINEAR, "sliding_attention": {"rope_type": "default", "rope_theta": 10000.0}}


@dataclass
class Small:
    """A checkpoint with random weights that transformers saves."""

    model: type[tf.PreTrainedModel]
    tokenizer: Callable[[Path], None]
    config: dict[str, Any]
    dtype: torch.dtype = torch.bfloat16
    saving: dict[str, Any] = field(default_factory=dict)


CHECKPOINTS = {
    "llama3": Small(tf.LlamaForCausalLM, families.llama3, DECODER | {"head_dim": 16, "rope_parameters": LLAMA3_ROPE, "tie_word_embeddings": True}, saving={"max_shard_size": "50KB"}),
    "llama-biased": Small(tf.LlamaForCausalLM, families.sentencepiece_fine_tune, DECODER | {"attention_bias": True, "mlp_bias": True, "rope_parameters": LINEAR}, torch.float16),
    "llama2": Small(tf.LlamaForCausalLM, families.sentencepiece_alone, DECODER | {"tie_word_embeddings": True}),
    "mistral": Small(tf.MistralForCausalLM, families.sentencepiece_alone, DECODER | {"sliding_window": 256}),
    "mistral-tekken-json": Small(tf.MistralForCausalLM, families.tekken_json_alone, DECODER | {"tie_word_embeddings": True}),
    "mistral3": Small(tf.Mistral3ForConditionalGeneration, families.tekken, {"text_config": DECODER | {"model_type": "mistral", "head_dim": 16, "sliding_window": None}, "vision_config": VISION | {"model_type": "pixtral", "head_dim": 8}, "tie_word_embeddings": False}),
    "qwen2": Small(tf.Qwen2ForCausalLM, families.qwen, DECODER | {"rope_parameters": YARN, "tie_word_embeddings": True}, torch.float32),
    "qwen3": Small(tf.Qwen3ForCausalLM, families.qwen, DECODER | {"head_dim": 16}),
    "gemma3": Small(tf.Gemma3ForCausalLM, families.gemma, GEMMA | {"final_logit_softcapping": 5.0}),
    "gemma3-vision": Small(tf.Gemma3ForConditionalGeneration, families.gemma, {"text_config": GEMMA | {"rope_parameters": GEMMA_ROPE}, "vision_config": VISION, "mm_tokens_per_image": 4}),
    "mixtral": Small(tf.MixtralForCausalLM, families.sentencepiece_with_prepend, TIED | {"num_local_experts": 4, "intermediate_size": 16}),
    "qwen3-moe": Small(tf.Qwen3MoeForCausalLM, families.qwen, EXPERTS, saving={"max_shard_size": "60KB"}),
    "qwen3-moe-fused": Small(tf.Qwen3MoeForCausalLM, families.qwen, EXPERTS | {"num_hidden_layers": 1}, saving={"save_original_format": False}),
    "gemma2": Small(tf.Gemma2ForCausalLM, families.gemma, GEMMA | {"num_hidden_layers": 3, "attn_logit_softcapping": 2.0, "final_logit_softcapping": 5.0}),
    "phi3": Small(tf.Phi3ForCausalLM, families.sentencepiece_with_prepend, TIED | {"sliding_window": 255}),
    "phi3-longrope": Small(tf.Phi3ForCausalLM, families.sentencepiece_with_prepend, TIED | {"num_hidden_layers": 1, "rope_parameters": LONG_ROPE, "original_max_position_embeddings": 128}),
    "smollm3": Small(tf.SmolLM3ForCausalLM, families.llama3, TIED | {"num_hidden_layers": 4, "intermediate_size": 16, "bos_token_id": 640, "eos_token_id": 643}),
    "gemma2-classifier": Small(tf.Gemma2ForSequenceClassification, families.gemma, GEMMA | {"num_hidden_layers": 2, "num_labels": 1, "attn_logit_softcapping": None}),
    "llama-classifier": Small(tf.LlamaForSequenceClassification, families.sentencepiece_with_prepend, DECODER | {"num_labels": 1}),
    "qwen2-classifier": Small(tf.Qwen2ForSequenceClassification, families.qwen, DECODER | {"num_labels": 2}),
    "qwen3-classifier": Small(tf.Qwen3ForSequenceClassification, families.qwen, DECODER | {"num_labels": 1, "head_dim": 16}),
    "gpt2-classifier": Small(tf.GPT2ForSequenceClassification, families.gpt2_with_prefix_space, {"n_embd": 32, "n_layer": 2, "n_head": 4, "n_positions": 128, "vocab_size": 640, "num_labels": 2, "bos_token_id": 0, "eos_token_id": 0}),
    "bert-cased": Small(tf.BertForSequenceClassification, families.wordpiece_cased, SMALL | {"vocab_size": 640, "num_labels": 3, "max_position_embeddings": 128}),
    "distilbert": Small(tf.DistilBertForSequenceClassification, families.word_list_alone, {"dim": 32, "hidden_dim": 64, "n_layers": 2, "n_heads": 4, "vocab_size": 640, "max_position_embeddings": 128}),
}  # fmt: skip

REAL = {
    "real-distilgpt2": (tf.AutoModelForCausalLM, "distilbert/distilgpt2"),
    "real-smollm2": (tf.AutoModelForCausalLM, "HuggingFaceTB/SmolLM2-135M-Instruct"),
    "real-sst-2": (tf.AutoModelForSequenceClassification, "distilbert/distilbert-base-uncased-finetuned-sst-2-english"),
    "real-minilm": (tf.AutoModelForSequenceClassification, "cross-encoder/ms-marco-MiniLM-L6-v2"),
    "real-gpt2-classifier": (tf.AutoModelForSequenceClassification, "openai-community/gpt2"),
}


def save_small(name: str, small: Small) -> Path:
    folder = HERE / "checkpoints" / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    small.tokenizer(folder)
    model = small.model(small.model.config_class(**small.config))
    # transformers' own start is so near zero that a lost bias or a wrong rotation would not show.
    for key, weights in model.named_parameters():
        if weights.dim() == 1:
            weights.normal_(1.0 if "weight" in key and "gemma" not in name else 0.0, 0.3)
        else:
            weights.normal_(0.0, 0.2)
    model.to(small.dtype).save_pretrained(folder, **small.saving)
    for path in folder.glob("tokenizer.json"):
        compact(path)
    return folder


def compact(path: Path) -> None:
    path.write_text(json.dumps(json.loads(path.read_text("utf-8")), ensure_ascii=False, separators=(",", ":")), "utf-8")


def rounded(values: torch.Tensor) -> list[float]:
    return [round(value, 5) for value in values.tolist()]


def continuation(model: tf.PreTrainedModel, tokenizer: Any, ids: list[int]) -> str:
    output = model.generate(torch.tensor([ids]), max_new_tokens=GREEDY_TOKENS, do_sample=False, output_logits=True, return_dict_in_generate=True)
    kept = []
    for token, logits in zip(output.sequences[0, len(ids) :].tolist(), output.logits):
        best, second = logits[0].topk(2).values.tolist()
        if best - second < NEAR_TIE:
            break
        kept.append(token)
    return tokenizer.decode(kept, skip_special_tokens=True, clean_up_tokenization_spaces=False)


def describe(model: tf.PreTrainedModel, tokenizer: Any, real: bool) -> list[dict[str, Any]]:
    cases: list[dict[str, Any]] = [{"text": text, "ids": tokenizer(text).input_ids} for text in TEXTS]
    cases.append({"text": TYPED, "typed": True, "ids": tokenizer(TYPED, split_special_tokens=True).input_ids})
    classifier = "Classification" in type(model).__name__
    for text in OPINIONS if classifier else PROMPTS:
        ids = tokenizer(text).input_ids
        case = {"text": text, "ids": ids}
        logits = model(torch.tensor([ids])).logits[0]
        if classifier:
            case["logits"] = rounded(logits)
        else:
            top = logits[-1].log_softmax(-1).topk(10)
            case |= {"top": top.indices.tolist(), "logProbs": rounded(top.values)}
            if real:
                case["greedy"] = continuation(model, tokenizer, ids)
        cases.append(case)
    return cases


def load_tokenizer(name: str, source: str | Path) -> Any:
    if name == "mistral-tekken-json":
        # AutoTokenizer would pick Mistral's backend, which adds <s> but reads no control tokens in text.
        return tf.TokenizersBackend.from_pretrained(source, bos_token="<s>", add_bos_token=True)
    if name == "real-smollm2":
        # In version 5, AutoTokenizer drops the step of tokenizer.json that parts digits, with which the model was trained.
        return tf.TokenizersBackend.from_pretrained(source)
    return tf.AutoTokenizer.from_pretrained(source)


def make(name: str) -> None:
    torch.manual_seed(7)
    loader, source = REAL.get(name) or (CHECKPOINTS[name].model, save_small(name, CHECKPOINTS[name]))
    model = loader.from_pretrained(source, dtype=torch.float32, attn_implementation="eager").eval()
    golden: dict[str, Any] = {"transformers": tf.__version__}
    if name == "real-gpt2-classifier":
        # The repo has no head. This one is drawn in thousandths, which keeps the golden file short.
        thousandths = (torch.randn(model.score.weight.shape) * 20).round()
        model.score.weight.copy_(thousandths / 1000)
        golden["headThousandths"] = thousandths.int().flatten().tolist()
    write_golden(name, golden, describe(model, load_tokenizer(name, source), name in REAL))


def write_golden(name: str, golden: dict[str, Any], cases: list[dict[str, Any]]) -> None:
    lines = ",\n".join(json.dumps(case, separators=(",", ":")) for case in cases)
    (HERE / "golden").mkdir(exist_ok=True)
    (HERE / "golden" / f"{name}.json").write_text(f'{json.dumps(golden, separators=(",", ":"))[:-1]},"cases":[\n{lines}\n]}}\n')


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    for wanted in sys.argv[1:] or [*CHECKPOINTS, *REAL]:
        make(wanted)
