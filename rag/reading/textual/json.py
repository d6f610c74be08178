"""JSON and JSON Lines. An object with a title and content is a section; others are listed with their keys."""

import json
import re
from collections.abc import Iterator
from typing import Any

from rag.errors import ReadError
from rag.reading.blocks import Progress, Reading
from rag.reading.parts import Part, slices, to_blocks
from rag.reading.textual.plain import text_parts

MAX_RECORD_CHARS = 800

_VALUE_START = re.compile(r"\S")


class _Object(tuple[tuple[str, Any], ...]):
    """Keys and values. Unlike a dict, it keeps both values of a repeated key."""


def read_json(text: str, progress: Progress) -> Reading:
    try:
        value = _decoder().decode(text)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data" and text[error.pos] in "{[":
            return Reading(to_blocks(_sequence_parts(text, progress)))
        raise _fault(error) from None
    keys = {key for key, _ in value} if isinstance(value, _Object) else set()
    if "nbformat" in keys and keys & {"cells", "worksheets"}:
        from rag.reading.textual.notebook import read_notebook

        return read_notebook(json.loads(text, strict=False))
    progress(0.5)
    return Reading(to_blocks(_parts(value, "", 1)))


def read_json_lines(text: str, progress: Progress) -> Reading:
    """A line that is not valid is kept as it is written, and costs no other line."""
    decoder, faulty = _decoder(), []

    def parts() -> Iterator[Part]:
        lines = (line for piece in slices(text, progress) for line in piece.removesuffix("\n").split("\n"))
        for number, line in enumerate(lines, 1):
            try:
                yield from _parts(decoder.decode(line) if line.strip() else None, "", 1)
            except json.JSONDecodeError:
                faulty.append(number)
                yield Part(line)

    reading = Reading(to_blocks(parts()))
    if faulty:
        more = f" and {len(faulty) - 1:,} more" if len(faulty) > 1 else ""
        reading.warnings.append(
            f"Cut short or not valid JSON, and read as plain text: line {faulty[0]:,}{more}."
        )
    return reading


def record_parts(fields: list[str]) -> Iterator[Part]:
    if sum(map(len, fields)) <= MAX_RECORD_CHARS:
        yield Part("; ".join(fields), "row")  # as a row, the record is kept in one passage
    else:
        yield from map(Part, fields)


def _decoder() -> json.JSONDecoder:
    """Numbers stay as they were written: 1.10 is not 1.1."""
    return json.JSONDecoder(
        object_pairs_hook=_Object, parse_float=str, parse_int=str, parse_constant=str, strict=False
    )


def _fault(error: json.JSONDecodeError) -> ReadError:
    if error.msg.startswith("Unterminated") or not error.doc[error.pos :].strip():
        return ReadError(f"The JSON is cut short at line {error.lineno}.")
    return ReadError(f"The JSON is not valid at line {error.lineno}, column {error.colno}: {error.msg}.")


def _sequence_parts(text: str, progress: Progress) -> Iterator[Part]:
    """Values that follow one another, each over several lines."""
    decoder, at = _decoder(), 0
    while start := _VALUE_START.search(text, at):
        try:
            value, at = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            raise _fault(error) from None
        yield from _parts(value, "", 1)
        progress(at / len(text))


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
    yield from record_parts(fields)
    for key, value in rest:
        if _is_nested(value):
            yield from _parts(value, prefix + key, level)


def _is_nested(value: Any) -> bool:
    if isinstance(value, list):
        return any(isinstance(item, list | _Object) for item in value)
    return isinstance(value, _Object)


def _scalar(value: Any) -> str:
    if isinstance(value, list):
        texts = list(map(_scalar, value))
        # A gap keeps its place, or the values after it would seem to belong to other columns or months.
        kept = ("null" if item is None else text for item, text in zip(value, texts, strict=True))
        return ", ".join(filter(None, kept)) if any(texts) else ""
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)
