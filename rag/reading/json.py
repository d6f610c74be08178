"""JSON. An object with a title and content is a section; any other value is listed with its keys."""

import json
from collections.abc import Iterator
from typing import Any

from rag.errors import ReadError
from rag.reading.blocks import Reading
from rag.reading.parts import Part, to_blocks
from rag.reading.text import text_parts

MAX_RECORD_CHARS = 800


class _Object(tuple[tuple[str, Any], ...]):
    """Keys and values. Unlike a dict, it keeps both values of a repeated key."""


def read_json(text: str) -> Reading:
    try:
        # Numbers stay as they were written: 1.10 is not 1.1.
        value = json.loads(
            text, object_pairs_hook=_Object, parse_float=str, parse_int=str, parse_constant=str, strict=False
        )
    except json.JSONDecodeError as error:
        if error.msg.startswith("Unterminated") or not text[error.pos :].strip():
            raise ReadError(f"The JSON is cut short at line {error.lineno}.") from None
        place = f"line {error.lineno}, column {error.colno}"
        raise ReadError(f"The JSON is not valid at {place}: {error.msg}.") from None
    return Reading(to_blocks(_parts(value, "", 1)))


def _parts(value: Any, path: str, level: int) -> Iterator[Part]:
    if isinstance(value, _Object):
        yield from _object_parts(value, path, level)
    elif _is_nested(value):
        for item in value:
            yield from _parts(item, path, level)
    elif text := _scalar(value):
        yield Part(f"{path}: {text}" if path else text)


def _object_parts(pairs: _Object, path: str, level: int) -> Iterator[Part]:
    rest = list(pairs)
    named = {key.strip().lower(): (key, value) for key, value in reversed(pairs) if not _is_nested(value)}
    if "content" in named:
        # Also without a title, the heading ends the section of the record before.
        yield Part(_scalar(named["title"][1]) if "title" in named else "", "heading", level)
        content = named["content"][1]
        for text in content if isinstance(content, list) else [content]:
            yield from text_parts(_scalar(text), top_level=level + 1)
        rest = [pair for pair in rest if pair not in (named["content"], named.get("title"))]
        path, level = "", level + 1
    prefix = f"{path}." if path else ""
    fields = [
        f"{prefix}{key}: {text}" for key, value in rest if not _is_nested(value) and (text := _scalar(value))
    ]
    if sum(map(len, fields)) <= MAX_RECORD_CHARS:
        yield Part("; ".join(fields), "row")  # as a row, the record is kept in one passage
    else:
        yield from map(Part, fields)
    for key, value in rest:
        if _is_nested(value):
            yield from _parts(value, prefix + key, level)


def _is_nested(value: Any) -> bool:
    if isinstance(value, list):
        return any(isinstance(item, list | _Object) for item in value)
    return isinstance(value, _Object)


def _scalar(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(filter(None, map(_scalar, value)))
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)
