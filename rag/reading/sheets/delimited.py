"""CSV and TSV, with any of the usual separators. Values stay as they were written."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from rag.reading.blocks import Progress, Reading
from rag.reading.parts import Part, slices, to_blocks
from rag.reading.sheets.grid import grid_parts

SEPARATORS = "\t;|,\x1f"  # on a tie the earlier wins, since commas are also common inside cells
SAMPLE_CHARS = 200_000
SAMPLE_ROWS = 200
_NO_SEPARATOR = "\0"

_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)  # Excel's first line
_FENCE = re.compile(r"^ {0,3}(?:`{3,}|~{3,})[ \t]*+\w*+[ \t]*+(?:\n|\Z)", re.MULTILINE)
_DECIMAL_COLUMN = re.compile(r"[^,\n]*\n(?:\s*-?[\d.]+(?:,\d+)?(?:\n|$))+\s*")


def read_delimited(text: str, progress: Progress) -> Reading:
    warnings: list[str] = []
    before, text, after = _unfenced(text)
    separator = declared[1] if (declared := _DECLARED.match(text)) else _separator(text)
    table = grid_parts(_rows(text, separator, progress, warnings), 1)
    blocks = to_blocks(chain(map(Part, before.split("\n")), table, map(Part, after.split("\n"))))
    # Spreadsheets write semicolons where the comma is taken.
    return Reading(blocks, warnings=warnings, decimal_comma=separator == ";")


def rows_in(text: str) -> tuple[list[list[str]], list[str]]:
    """The cells of a short table, and any warning about them."""
    warnings: list[str] = []
    _, text, _ = _unfenced(text)
    separator = declared[1] if (declared := _DECLARED.match(text)) else _separator(text)
    return list(_rows(text, separator, lambda *_: None, warnings)), warnings


def _unfenced(text: str) -> tuple[str, str, str]:
    """Chat programs put CSV between Markdown's fences, often with a sentence before and after it."""
    opening = _FENCE.search(text[:2000])
    before = text[: opening.start()] if opening else ""
    if not opening or before.count('"') % 2 or before.strip().count("\n") > 2:  # it lies in a cell
        return "", text, ""
    *inside, after = _FENCE.split(text[opening.end() :])
    return (before, "\n".join(inside), after) if inside else (before, after, "")


def _rows(text: str, separator: str, progress: Progress, warnings: list[str]) -> Iterator[list[str]]:
    declared = _DECLARED.match(text)
    lines = (line for piece in slices(text, progress) for line in io.StringIO(piece))
    reader = _reader(lines, separator)
    first_line = 1
    for row in islice(reader, bool(declared), None):
        # A quoted cell may hold line breaks, but hardly whole rows.
        if reader.line_num > first_line and any(_holds_rows(cell, separator) for cell in row):
            warnings[:] = warnings or [
                f"A quotation mark in line {first_line:,} seems not to be closed, so lines "
                f"{first_line:,} to {reader.line_num:,} were read as one row."
            ]
        first_line = reader.line_num + 1
        yield row


def is_delimited(text: str) -> bool:
    """Whether text is plainly a table, whatever its name."""
    if text.count("\n") < 2:
        return False
    separator = _separator(text)
    rows = _sample(text, separator)
    width, share = _regularity(rows)
    cells = [cell for row in rows for cell in row]
    if len(rows) < 3 or share < 0.9 or width < (2 if separator == "\t" else 3):
        return False
    is_prose = separator in ",;" and text[:SAMPLE_CHARS].count(f"{separator} ") > len(cells) / 3
    is_indented = sum(not row[0] or not row[-1] for row in rows) > len(rows) / 2 and width < 4
    return not is_prose and not is_indented and sum(map(len, cells)) < len(cells) * 60


def _reader(lines: Iterable[str], separator: str) -> Any:
    csv.field_size_limit(2**31 - 1)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _holds_rows(cell: str, separator: str) -> bool:
    lines = cell.strip().split("\n")[1:]
    return bool(lines) and all(re.search(rf"{re.escape(separator)}\S", line) for line in lines)


def _sample(text: str, separator: str) -> list[list[str]]:
    rows = _reader(io.StringIO(text[:SAMPLE_CHARS]), separator)
    return list(islice(filter(any, rows), SAMPLE_ROWS))


def _regularity(rows: list[list[str]]) -> tuple[int, float]:
    """The commonest number of cells above one, and the share of the rows that have it."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    width, count = widths.most_common(1)[0] if widths else (1, 0)
    return width, count / max(1, len(rows))


def _separator(text: str) -> str:
    """csv.Sniffer is no use here: it fails on a title above the header, and on decimal commas."""
    if _DECIMAL_COLUMN.fullmatch(text[:2000].rpartition("\n")[0]) and not set(text[:2000]) & set("\t;|"):
        return _NO_SEPARATOR

    def score(separator: str) -> float:
        rows = _sample(text, separator)
        return _regularity(rows)[1] + sum(len(row) > 1 for row in rows) / max(1, len(rows))

    best = max(SEPARATORS, key=score)
    return best if score(best) > 0.4 else ","
