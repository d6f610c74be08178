"""Workbooks with more cells than anydoc takes. calamine reads them, but without their number formats."""

import datetime
import io
from collections.abc import Iterator

from python_calamine import CalamineError, CalamineWorkbook

from rag.errors import ReadError
from rag.reading.blocks import Progress

WARNING = "It is very large, so its numbers were read without their formats: 12.5% is 0.125."


def large_grids(data: bytes, progress: Progress) -> dict[str, Iterator[list[str]]]:
    """Each sheet by its name. Its rows are loaded when they are first asked for."""
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    except CalamineError as error:
        raise ReadError(f"The file is damaged ({error}).") from None

    def rows(index: int) -> Iterator[list[str]]:
        sheet = workbook.get_sheet_by_index(index)
        for number, row in enumerate(sheet.iter_rows() if sheet.height else ()):
            if number % 10_000 == 0:
                progress(0.6 + 0.4 * (index + min(1, number / sheet.height)) / len(workbook.sheet_names))
            yield list(map(_shown, row))

    return {name: rows(index) for index, name in enumerate(workbook.sheet_names)}


def _shown(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"  # as many digits as a spreadsheet keeps
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    return str(value)
