"""Writes golden/real-smollm2-chat.json: the ids that apply_chat_template gives to some conversations.

    pip install transformers jinja2
    python chat.py
"""

import json
from pathlib import Path

from transformers import AutoTokenizer

# The user speaks first, and the turns alternate.
CONVERSATIONS: list[tuple[str, list[str]]] = [
    ("", ["hi"]),
    ("", ["\n  Space around, and a tab\t\n"]),
    ("", ["Write a poem.", "\nRoses are red,\n\nviolets are blue. ", "Noch eins, bitte: 骑士 🙂 {x} 12345"]),
    ("", ["One", "Two", "Three", "Four", "Five"]),
    ("You are a baker.", ["What's fresh?", "Rye.", "And?"]),
]

tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
cases: list[str] = []
for memory, turns in CONVERSATIONS:
    messages = [{"role": "system", "content": memory}] if memory else []
    messages += [{"role": ("user", "assistant")[i % 2], "content": text} for i, text in enumerate(turns)]
    ids = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_dict=True)["input_ids"]
    ours = [{"sender": ("USER", "BOT")[i % 2], "text": text} for i, text in enumerate(turns)]
    cases.append(json.dumps({"conversation": {"memory": memory, "messages": ours}, "ids": ids}, separators=(",", ":")))
(Path(__file__).parent / "golden" / "real-smollm2-chat.json").write_text("[\n" + ",\n".join(cases) + "\n]\n")
