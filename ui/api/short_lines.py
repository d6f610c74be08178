"""Keeps each line of an OpenAI-style stream under 64 KB, where Go's clients stop. aiohttp's stop at 128."""

import json
from typing import Any

from ui.api.streaming import frame

MOST_BYTES = 60_000  # of an answer's fields
PIECE = 10_000  # characters, of which JSON makes at most six bytes each


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def pieces(text: str) -> list[str]:
    return [text[start : start + PIECE] for start in range(0, len(text), PIECE)]


def abridged(answer: dict[str, Any]) -> dict[str, Any] | None:
    """None if it fits. Else without its passages' text, and then its largest fields, named in `omitted`."""
    if _size(answer) <= MOST_BYTES:
        return None
    short, omitted = dict(answer), []
    for name in ("sources", "nearest"):
        if answer[name]:
            short[name] = [source | {"text": ""} for source in answer[name]]
            omitted.append(f"{name}.text")
    for name in sorted(short, key=lambda name: -_size(short[name])):
        if _size(short) <= MOST_BYTES:
            break
        short[name] = None if isinstance(short[name], dict) else type(short[name])()
        omitted.append(name)
    return short | {"omitted": omitted}


def _size(value: Any) -> int:
    return len(frame(as_json(value)))
