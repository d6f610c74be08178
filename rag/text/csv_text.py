"""Writes CSV that a spreadsheet opens without running anything."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

_NUMBER = re.compile(r"[+-]\d[\d,]*(?:\.\d+)?%?")
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def to_csv(rows: Iterable[Sequence[object]]) -> str:
    """With a byte order mark, without which Excel misreads UTF-8."""
    written = io.StringIO()
    csv.writer(written).writerows([_as_text(cell) for cell in row] for row in rows)
    return "\ufeff" + written.getvalue()


def _as_text(cell: object) -> object:
    if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS) and not _NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell
