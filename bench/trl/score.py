"""Scores texts with a reward model in transformers, tokenized as TRL's RewardTrainer does it.

Usage: score.py MODEL. Reads a list from standard input, and writes a score for each item: a text, or a list of messages.
"""

import json
import sys

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained(sys.argv[1])
model = AutoModelForSequenceClassification.from_pretrained(sys.argv[1], dtype=torch.float32).eval()


def score(item: str | list[dict[str, str]]) -> float:
    if isinstance(item, str):
        inputs = tokenizer(item + tokenizer.eos_token, return_tensors="pt")
    else:
        inputs = tokenizer.apply_chat_template(item, return_tensors="pt", return_dict=True)
    with torch.no_grad():
        return model(**inputs).logits[0, 0].item()


json.dump([score(item) for item in json.load(sys.stdin)], sys.stdout)
