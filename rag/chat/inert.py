"""Keeps whatever shows an answer's Markdown from running a model's HTML or fetching its images."""

import re
from collections.abc import Callable

from markdown_it import MarkdownIt

from rag.grounding.marks import CODE

_ANYWHERE = re.compile(r"\\.|(?P<active><(?=[A-Za-z/!?])|(?<=!)\[)", CODE.flags)
_OUTSIDE_CODE = re.compile(f"{CODE.pattern}|{_ANYWHERE.pattern}", CODE.flags)
_ACTIVE_TOKENS = ("html_block", "html_inline", "image")


def is_active(markdown: str) -> bool:
    blocks = MarkdownIt("commonmark").enable("table").parse(markdown)
    return any(token.type in _ACTIVE_TOKENS for block in blocks for token in (block, *(block.children or ())))


def inert(markdown: str, is_active: Callable[[str], bool] = is_active) -> str:
    """Code stays as it is, if a parser agrees that it is code."""
    spared, escaped = (pattern.sub(_escape, markdown) for pattern in (_OUTSIDE_CODE, _ANYWHERE))
    return spared if spared == escaped or not is_active(spared) else escaped


def closing_fence(markdown: str) -> str:
    """An answer that was cut off inside code would make code of all that follows."""
    unclosed = (code for code in CODE.finditer(f"{markdown}\n") if code.end() > len(markdown))
    # With its indent: at the margin, a fence would end the list that the code is in, and open more code.
    return next((f"\n{markdown[code.start() : code.end(1)]}" for code in unclosed), "")


def _escape(found: re.Match[str]) -> str:
    return f"\\{found[0]}" if found["active"] else found[0]
