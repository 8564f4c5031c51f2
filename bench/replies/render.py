"""Renders chat templates with Jinja2, set up as transformers sets it up.

Reads {"templates": {name: source}, "conversations": [messages], "values": {}} from standard input, and
writes {name: [text, or null where the template fails]}.
"""

import json
import sys
from typing import Any

from transformers.utils.chat_template_utils import _compile_jinja_template


def render(source: str, messages: list[dict[str, str]], values: dict[str, Any]) -> str | None:
    try:
        template = _compile_jinja_template(source)
        return template.render(messages=messages, add_generation_prompt=True, tools=None, documents=None, **values)
    except Exception:
        return None


job = json.load(sys.stdin)
json.dump(
    {name: [render(source, messages, job["values"]) for messages in job["conversations"]] for name, source in job["templates"].items()},
    sys.stdout,
)
