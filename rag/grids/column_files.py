"""Reads the columns that a person has written down: as CSV, JSON or TOML, or a question on each line."""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from itertools import zip_longest
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError

from rag.errors import InvalidInput, ReadError
from rag.types import Column, ColumnType

LARGEST = 1_000_000  # bytes

_TYPES = {name.replace("_", ""): name for name in get_args(ColumnType)}
_TYPES |= dict.fromkeys(["yn", "yesorno", "boolean", "bool"], "yes_no") | {"currency": "money", "": "text"}
_FIELDS = {"name": "name", "column": "name", "title": "name", "options": "choices"}
_FIELDS |= {name: name for name in ("question", "type", "choices")}
_IGNORED = ("id", "no", "index", "note", "notes", "comment", "comments", "")
_BULLET = re.compile(r"^(?:[-*•]|\d{1,3}[.)])\s")


def column_from(fields: Mapping[str, Any]) -> Column:
    """Only the question is needed. Choices may be one text, such as "Mutual | One-way"."""
    given = {}
    for key, value in fields.items():
        if (word := _word(key)) not in (*_FIELDS, *_IGNORED):
            raise InvalidInput(f"There is no field “{key}”. There are name, question, type and choices.")
        if word in _FIELDS and (value := value.strip() if isinstance(value, str) else value):
            given[_FIELDS[word]] = value
    if not isinstance(given.get("question"), str):
        raise InvalidInput("It has no question.")
    if isinstance(choices := given.get("choices"), str):
        separator = next((each for each in "\n|;" if each in choices), ",")
        given["choices"] = [each.strip() for each in choices.split(separator) if each.strip()]
    if (type := _TYPES.get(_word(str(given.get("type", "choice" if choices else ""))))) is None:
        raise InvalidInput(
            f"There is no type “{given['type']}”. There are {', '.join(get_args(ColumnType))}."
        )
    try:
        return Column.model_validate({"name": "", **given, "type": type})
    except ValidationError as error:
        fault = error.errors()[0]
        raise InvalidInput(f"Its {fault['loc'][0]} cannot be {fault['input']!r}. {fault['msg']}.") from None


def is_type(word: str) -> bool:
    return bool(_word(word)) and _word(word) in _TYPES and not word.endswith("?")


def read_column_file(path: Path) -> list[Column]:
    try:
        with path.expanduser().open("rb") as file:
            return read_columns(path.name, file.read(LARGEST + 1))
    except OSError as error:
        raise InvalidInput(f"“{path}” cannot be opened: {error.strerror}.") from None


def read_columns(name: str, data: bytes) -> list[Column]:
    readers = {"json": _json, "toml": _toml, "csv": _table, "tsv": _table, "txt": _lines}
    if not (reader := readers.get(name.rpartition(".")[2].lower())):
        raise InvalidInput(f"“{name}” cannot hold columns. Save it as .csv, .json, .toml or .txt.")
    if len(data) > LARGEST:
        raise InvalidInput(f"“{name}” is too large for a file of columns.")
    from rag.reading.decode import decode

    columns, place = [], ""
    try:
        text, _ = decode(data) if data else ("", [])
        if "\ufffd" in text:
            raise InvalidInput("Some of its characters cannot be read. Save it as UTF-8.")
        for place, fields in list(reader(text)):  # noqa: B007
            columns.append(column_from(fields))
    except (InvalidInput, ReadError) as error:
        raise InvalidInput(f"“{name}”{place}: {error.message}") from None
    if not columns:
        raise InvalidInput(f"“{name}” holds no columns.")
    return columns


_Entries = Iterator[tuple[str, Mapping[str, Any]]]  # each with its place in the file


def _json(text: str) -> _Entries:
    try:
        return _listed(json.loads(text))
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"It is not JSON ({error}).") from None


def _toml(text: str) -> _Entries:
    try:
        return _listed(tomllib.loads(text))
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"It is not TOML ({error}).") from None


def _listed(parsed: object) -> _Entries:
    listed = parsed.get("columns") if isinstance(parsed, dict) else parsed
    if not isinstance(listed, list):
        raise InvalidInput("It must hold a list named “columns”.")
    for number, each in enumerate(listed, 1):
        yield f", column {number}", each if isinstance(each, dict) else {"question": each}


def _lines(text: str) -> _Entries:
    if "question" in map(
        _word, re.split("[\t,;]", text.lstrip().partition("\n")[0])
    ):  # Excel's "Unicode Text"
        yield from _table(text)
        return
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip() and not line.startswith("#"):
            yield f", line {number}", {"question": _BULLET.sub("", line.strip())}


def _table(text: str) -> _Entries:
    from rag.reading.sheets.delimited import rows_in

    rows, warnings = rows_in(text)
    if warnings:
        raise InvalidInput(warnings[0])
    top = next((at for at, row in enumerate(rows) if "question" in map(_word, row)), None)
    if top is None:
        raise InvalidInput("It needs a row of headings: name, question, type and choices.")
    header = [_word(title) for title in rows[top]]
    if len(known := [_FIELDS[word] for word in header if word in _FIELDS]) > len(set(known)):
        raise InvalidInput("Two of its headings mean the same.")
    for number, row in enumerate(rows[top + 1 :], top + 2):
        if not any(map(str.strip, row)) or list(map(_word, row)) == header:
            continue
        cells = list(zip_longest(rows[top], row, fillvalue=""))
        if any(cell.strip() and not title.strip() for title, cell in cells[1:]):  # the first may number rows
            raise InvalidInput(f"Row {number} has a cell with no heading. Put text with commas in quotes.")
        # Other headings are the user's own, unless one of them may be meant as the type.
        yield f", row {number}", {x: cell for x, cell in cells if "type" not in known or _word(x) in _FIELDS}


def _word(text: str) -> str:
    return "".join(filter(str.isalpha, text.casefold()))
