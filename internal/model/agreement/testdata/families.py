"""Trains a small tokenizer of each family on corpus.txt, and saves it as that family's repos do."""

import base64
import io
import json
from pathlib import Path

import sentencepiece
import transformers
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

CORPUS = (Path(__file__).parent / "corpus.txt").read_text(encoding="utf-8")
SIZE = 640

TAIL = r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
WORDS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+"
UPPER, LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
LLAMA3 = WORDS + r"|\p{N}{1,3}" + TAIL
QWEN2 = WORDS + r"|\p{N}" + TAIL
TEKKEN = (
    rf"[^\r\n\p{{L}}\p{{N}}]?{UPPER}*{LOWER}+|[^\r\n\p{{L}}\p{{N}}]?{UPPER}+{LOWER}*|\p{{N}}"
    + TAIL.replace(r"[\r\n]*", r"[\r\n/]*")
)
MISTRAL_CONTROLS = ["<unk>", "<s>", "</s>", "[INST]", "[/INST]"]
# Tekken alone keeps combining marks in a word, and cuts before a capital of any script.
MARKS_AND_CAPITALS = "नमस्ते दोस्त สวัสดี เพื่อน мойДруг voilàÉric " * 12


def train_byte_level(pattern: str | None, first: list[str], ignore_merges: bool) -> Tokenizer:
    tokenizer = Tokenizer(models.BPE(ignore_merges=ignore_merges))
    # Merges across the pattern's cuts make a wrong pre-tokenizer show in the ids.
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Split(Regex(r" *[^ ]+"), "isolated"), pre_tokenizers.ByteLevel(False, use_regex=False)]
    )
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=SIZE, initial_alphabet=alphabet, special_tokens=first, show_progress=False)
    texts = [CORPUS, "1234567890 2024\n\n I'M we'll camelCase a/\n/b  " * 4]
    tokenizer.train_from_iterator(texts + [MARKS_AND_CAPITALS] * (pattern == TEKKEN), trainer)
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    if pattern:
        split = pre_tokenizers.Split(Regex(pattern), "isolated")
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence([split, pre_tokenizers.ByteLevel(False, use_regex=False)])
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer


def save(tokenizer: Tokenizer, folder: Path, bos: str | None, eos: str) -> None:
    if bos:
        template = processors.TemplateProcessing(single=f"{bos} $A", special_tokens=[(bos, tokenizer.token_to_id(bos))])
        tokenizer.post_processor = processors.Sequence([processors.ByteLevel(trim_offsets=False), template])
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, bos_token=bos, eos_token=eos).save_pretrained(folder)


def llama3(folder: Path) -> None:
    tokenizer = train_byte_level(LLAMA3, [], ignore_merges=True)
    tokenizer.add_special_tokens(["<|begin_of_text|>", "<|end_of_text|>", "<|start_header_id|>", "<|eot_id|>"])
    save(tokenizer, folder, "<|begin_of_text|>", "<|eot_id|>")


def qwen(folder: Path) -> None:
    tokenizer = train_byte_level(QWEN2, [], ignore_merges=False)
    tokenizer.normalizer = normalizers.NFC()
    tokenizer.add_special_tokens(["<|endoftext|>", "<|im_start|>", "<|im_end|>"])
    tokenizer.add_tokens([AddedToken("<think>", normalized=False), AddedToken("</think>", normalized=False)])
    save(tokenizer, folder, None, "<|im_end|>")


def gpt2_with_prefix_space(folder: Path) -> None:
    model = json.loads(train_byte_level(None, ["<|endoftext|>"], ignore_merges=False).to_str())["model"]
    merges = [tuple(pair) for pair in model["merges"]]
    transformers.GPT2Tokenizer(vocab=model["vocab"], merges=merges, add_prefix_space=True).save_pretrained(folder)


def tekken(folder: Path) -> None:
    save(train_byte_level(TEKKEN, MISTRAL_CONTROLS, ignore_merges=True), folder, "<s>", "</s>")


def tekken_json_alone(folder: Path) -> None:
    from transformers.convert_slow_tokenizer import bytes_to_unicode

    byte_of = {char: byte for byte, char in bytes_to_unicode().items()}
    vocab = train_byte_level(TEKKEN, [], ignore_merges=True).get_vocab()
    tokens = [bytes([byte]) for byte in range(256)]
    tokens += [bytes(byte_of[char] for char in text) for text in sorted(vocab, key=vocab.get) if len(text) > 1]
    config = {"pattern": TEKKEN, "num_vocab_tokens": len(tokens), "default_vocab_size": SIZE, "default_num_special_tokens": 24}
    entries = [{"rank": i, "token_bytes": base64.b64encode(t).decode(), "token_str": None} for i, t in enumerate(tokens)]
    (folder / "tekken.json").write_text(json.dumps({"config": config | {"version": "v3"}, "vocab": entries}))


def train_sentencepiece(folder: Path, **options: object) -> None:
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(CORPUS.splitlines()), model_writer=model, model_type="bpe", vocab_size=SIZE,
        byte_fallback=True, character_coverage=0.98, split_digits=True, normalization_rule_name="identity",
        remove_extra_whitespaces=False, allow_whitespace_only_pieces=True, minloglevel=2, **options,
    )  # fmt: skip
    (folder / "tokenizer.model").write_bytes(model.getvalue())


def sentencepiece_alone(folder: Path) -> None:
    train_sentencepiece(folder)
    config = {"tokenizer_class": "LlamaTokenizer", "legacy": True, "add_bos_token": True}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))


def load_sentencepiece(folder: Path) -> transformers.LlamaTokenizer:
    train_sentencepiece(folder)
    tokenizer = transformers.LlamaTokenizer.from_pretrained(folder, legacy=False, add_bos_token=True)
    (folder / "tokenizer.model").unlink()
    return tokenizer


def sentencepiece_fine_tune(folder: Path) -> None:
    tokenizer = load_sentencepiece(folder)
    start, end = AddedToken("<|im_start|>", normalized=False), AddedToken("<|im_end|>", rstrip=True, normalized=False)
    tokenizer.add_tokens([start, end, AddedToken("<think>", lstrip=True, normalized=False)])
    tokenizer.save_pretrained(folder)


def sentencepiece_with_prepend(folder: Path) -> None:
    tokenizer = load_sentencepiece(folder).backend_tokenizer
    tokenizer.pre_tokenizer = None
    tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    save(tokenizer, folder, "<s>", "</s>")


def gemma(folder: Path) -> None:
    train_sentencepiece(
        folder, add_dummy_prefix=False, pad_id=0, eos_id=1, bos_id=2, unk_id=3, bos_piece="<bos>", eos_piece="<eos>",
        user_defined_symbols=["<mask>", "<start_of_turn>", "<end_of_turn>", "\n", "\n\n", "▁▁", "▁▁▁", "<table>"],
    )  # fmt: skip
    tokenizer = transformers.GemmaTokenizer.from_pretrained(folder, add_bos_token=True)
    (folder / "tokenizer.model").unlink()
    tokenizer.save_pretrained(folder)
    config = json.loads((folder / "tokenizer_config.json").read_text("utf-8"))
    kept = {key: value for key, value in config.items() if str(folder) not in str(value)}
    (folder / "tokenizer_config.json").write_text(json.dumps(kept, indent=2, ensure_ascii=False) + "\n", "utf-8")


def train_wordpiece(lowercase: bool) -> dict[str, int]:
    tokenizer = Tokenizer(models.WordPiece(unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=lowercase)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    specials = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    tokenizer.train_from_iterator([CORPUS], trainers.WordPieceTrainer(vocab_size=SIZE, special_tokens=specials, show_progress=False))
    return tokenizer.get_vocab()


def wordpiece_cased(folder: Path) -> None:
    transformers.BertTokenizer(vocab=train_wordpiece(lowercase=False), do_lower_case=False).save_pretrained(folder)


def word_list_alone(folder: Path) -> None:
    vocab = train_wordpiece(lowercase=True)
    (folder / "vocab.txt").write_text("".join(f"{word}\n" for word in sorted(vocab, key=vocab.get)), encoding="utf-8")
