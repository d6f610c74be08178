"""Workbooks. anydoc gives the cells as they are shown, hidden ones too, and calamine what they store."""

import datetime
import io
import re
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import anydoc
from python_calamine import CalamineError, CalamineWorkbook

from rag.errors import ReadError
from rag.reading.blocks import Progress, Reading
from rag.reading.detect import protected
from rag.reading.office.convert import TooComplex, office_document, plain_text
from rag.reading.office.document import comment_parts, picture_warnings
from rag.reading.office.odf import TABLE, odf_content, paragraphs, take_comments
from rag.reading.office.package import Package, attribute, drawn_text, open_ole, open_package, stream
from rag.reading.parts import Part, one_line, struck_warnings, to_blocks
from rag.reading.sheets.grid import grid_parts
from rag.reading.sheets.stored import add_stored, summary_rows
from rag.reading.sheets.strikes import remove_struck
from rag.reading.tables.markup import MAX_REPEATED_CELL_CHARS

_HIDDEN_LINE = re.compile(rb"""(<(?:\w+:)?(?:row|col)\s[^<>]*?)\bhidden=["'](?:1|true)["']""")
_NO_RESULT = re.compile(rb'<c (?![^<>]*t="str")[^<>]*><f[^<>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
# Records of [MS-XLS], with the place and the bits that hide a sheet, a row or a column.
_SHEET, _PASSWORD, _NOTE, _TEXT_BOX = 0x85, 0x2F, 0x1C, 0x1B6
_HIDING_BITS = {_SHEET: (4, 0x03), 0x208: (12, 0x20), 0x7D: (8, 0x01)}

_WITHOUT_FORMATS = "It is very large, so its numbers were read without their formats: 12.5% is 0.125."


@dataclass
class Worksheet:
    name: str
    grid: Iterable[list[str]] = field(default_factory=list)
    remarks: list[Part] = field(default_factory=list)  # comments and text boxes
    is_hidden: bool = False
    summaries: set[int] = field(default_factory=set)  # rows, from 0


@dataclass
class Workbook:
    sheets: list[Worksheet]
    warnings: list[str] = field(default_factory=list)
    pictures: int = 0

    def reading(self, progress: Progress) -> Reading:
        reading = Reading([], warnings=self.warnings)
        for index, sheet in enumerate(self.sheets):
            parts = [*grid_parts(sheet.grid, 2, is_marked=False), Part("", "heading", 2), *sheet.remarks]
            if any(part.text for part in parts):
                name = f"{sheet.name} (hidden sheet)" if sheet.is_hidden else sheet.name
                reading.blocks += to_blocks([Part(name, "heading", 1), *parts])
            progress(0.6 + 0.4 * index / len(self.sheets))
        reading.warnings += picture_warnings(self.pictures, reading)
        return reading


def read_xlsx(path: Path, progress: Progress) -> Reading:
    with open_package(path) as package:
        main = (package.related_of_kind("", "officeDocument") or ["xl/workbook.xml"])[0]
        workbook = Workbook([], pictures=package.pictures())
        if main.endswith(".bin"):
            workbook.warnings.append("Any hidden sheets, rows and columns were not read. Save it as XLSX.")
        else:
            root, related = package.xml(main), package.related(main)
            entries = root.findall("{*}sheets/{*}sheet")
            parts = [related.get(attribute(entry, "id"), ("", ""))[1] for entry in entries]
            workbook.warnings += struck_warnings(remove_struck(package, main, parts))
            for entry, part in zip(entries, parts, strict=True):
                workbook.sheets.append(_xlsx_sheet(package, part, entry.get("name", ""), workbook.warnings))
                workbook.sheets[-1].is_hidden = entry.attrib.pop("state", "visible") != "visible"
            package.replace(main, root)
        data = package.mended()
    return _filled(workbook, data, "xlsx", progress).reading(progress)


def _xlsx_sheet(package: Package, part: str, name: str, warnings: list[str]) -> Worksheet:
    sheet = Worksheet(name)
    cells = package.latest(part) if part in package.sizes else b""
    sheet.summaries = summary_rows(cells)
    # Not linear: it sees 2,000 bytes.
    if not re.search(
        rb"(?:</[\w:]*[sS]heet>|<[\w:]*sheet\b[^<>]*/>)\s*(?:<!--.*)?$", cells[-2000:].replace(b"\0", b"")
    ):
        warnings.append(f"The sheet “{name}” is missing or damaged, so cells may be missing.")
    if b"hidden=" in cells:
        package.replace(part, _HIDDEN_LINE.sub(rb"\1", cells))
    if b"</f>" in cells and (count := len(_NO_RESULT.findall(cells))):
        warnings.append(
            f"Formulas on the sheet “{name}” have no stored result ({count:,}). "
            "Open the file in a spreadsheet program and save it."
        )
    for drawing in package.related_of_kind(part, "drawing"):
        for shown in [drawing, *package.related_of_kind(drawing, "chart", "diagramData")]:
            sheet.remarks += map(Part, drawn_text(package.xml(shown)))
    for comments in package.related_of_kind(part, "comments"):
        for comment in package.xml(comments).iter("{*}comment"):
            text = "".join(run.text or "" for run in comment.iter("{*}t"))
            sheet.remarks.append(Part(f"Comment on {comment.get('ref')}: {text}"))
    return sheet


def read_xls(path: Path, progress: Progress) -> Reading:
    file = io.BytesIO(path.read_bytes())
    workbook = Workbook([])
    with open_ole(file) as container:
        name = "Workbook" if container.exists("Workbook") else "Book"
        records = bytearray(stream(container, name))
        for kind, body in _xls_records(records):
            if kind == _PASSWORD:
                raise protected()
            if kind == _SHEET and name == "Workbook":
                title = str(body[8:], "utf-16-le" if body[7] & 1 else "latin-1", "replace")
                workbook.sheets.append(Worksheet(title, is_hidden=bool(body[4] & _HIDING_BITS[kind][1])))
            if kind in _HIDING_BITS and len(body) > _HIDING_BITS[kind][0]:
                body[_HIDING_BITS[kind][0]] &= ~_HIDING_BITS[kind][1]
            if kind in {_NOTE, _TEXT_BOX}:
                workbook.warnings = ["Its comments and text boxes were not read. Save it as XLSX."]
        container.write_stream(name, bytes(records))
        data = file.getvalue()
    return _filled(workbook, data, "xlsx", progress).reading(progress)


def _xls_records(records: bytearray) -> Iterator[tuple[int, memoryview]]:
    at = 0
    while at + 4 <= len(records):
        kind, size = struct.unpack_from("<HH", records, at)
        yield kind, memoryview(records)[at + 4 : at + 4 + size]
        at += 4 + size


def read_ods(path: Path, progress: Progress) -> Reading:
    with open_package(path) as package:
        content = odf_content(package)
        workbook = Workbook([], pictures=package.pictures())
        hiding = {
            attribute(style.getparent(), "name")
            for style in content.iter("{*}table-properties")
            if style.get(f"{TABLE}display") == "false"
        }
        for element in content.iter(f"{TABLE}table-row", f"{TABLE}table-column", "{*}table-properties"):
            element.attrib.pop(f"{TABLE}visibility", None)
            element.attrib.pop(f"{TABLE}display", None)
        for table in content.iterfind(f".//{{*}}spreadsheet/{TABLE}table"):
            sheet = Worksheet(table.get(f"{TABLE}name", ""), remarks=comment_parts(take_comments(table)))
            sheet.is_hidden = table.get(f"{TABLE}style-name") in hiding
            for shapes in table.findall(f"{TABLE}shapes"):
                sheet.remarks += map(Part, paragraphs(shapes))
                table.remove(shapes)
            workbook.sheets.append(sheet)
        package.replace("content.xml", content)
        data = package.mended()
    return _filled(workbook, data, "ods", progress).reading(progress)


def _filled(workbook: Workbook, data: bytes, kind: anydoc.Format, progress: Progress) -> Workbook:
    """anydoc names the sheets only if there are several, and leaves out those without cells."""
    progress(0.2)
    by_name = {one_line(sheet.name): sheet for sheet in workbook.sheets}

    def sheet(name: str) -> Worksheet:
        if one_line(name) not in by_name:
            workbook.sheets.append(by_name.setdefault(one_line(name), Worksheet(name)))
        return by_name[one_line(name)]

    try:
        blocks = office_document(data, kind).blocks
    except TooComplex as error:
        if not error.limit.startswith(("max_xml_nodes", "max_entry", "max_total")):
            raise  # such as one stray cell a million rows down, which no reader could hold in memory
        for name, rows in _large_grids(data, progress).items():
            sheet(name).grid = rows
        workbook.warnings.append(_WITHOUT_FORMATS)
        return workbook
    name, stored = next(iter(by_name)) if len(by_name) == 1 else "", _opened(data)
    for block in blocks:
        if block.kind == "heading":
            name = plain_text([block])
        elif table := block.table:
            grid = _grid(table, progress)
            try:
                _add_stored(grid, stored, sheet(name))
            except CalamineError:
                workbook.warnings.append(
                    f"The numbers of the sheet “{name}” could only be read as they are shown."
                )
            sheet(name).grid = [*sheet(name).grid, [], *grid]
        else:
            sheet(name).remarks.append(Part(plain_text([block])))
    return workbook


def _opened(data: bytes) -> CalamineWorkbook:
    try:
        return CalamineWorkbook.from_filelike(io.BytesIO(data))
    except CalamineError as error:
        raise ReadError(f"The file is damaged ({error}).") from None


def _add_stored(grid: list[list[str]], workbook: CalamineWorkbook, sheet: Worksheet) -> None:
    names = list(map(one_line, workbook.sheet_names))
    cells = workbook.get_sheet_by_index(
        names.index(one_line(sheet.name)) if one_line(sheet.name) in names else 0
    )
    top = cells.start[0] if cells.start else 0
    add_stored(grid, cells.to_python(), {row - top for row in sheet.summaries})


def _grid(table: anydoc.Table, progress: Progress) -> list[list[str]]:
    """A cell that is merged downwards is repeated, so that each row stands alone."""
    grid: list[list[str]] = []
    for index, slots in enumerate(table.grid):
        row = [plain_text(cell.blocks) if (cell := slot.cell) else "" for slot in slots]
        for column, slot in enumerate(slots if "" in row and any(row) else ()):
            if slot.origin_col == column and slot.origin_row is not None:
                text = grid[slot.origin_row][column]
                row[column] = text if len(text) <= MAX_REPEATED_CELL_CHARS else ""
        grid.append(row)
        if index % 10_000 == 0:
            progress(0.5)
    return grid


def _large_grids(data: bytes, progress: Progress) -> dict[str, Iterator[list[str]]]:
    """Each sheet of a workbook with more cells than anydoc takes. Rows are loaded when first asked for."""
    workbook = _opened(data)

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
    if isinstance(value, datetime.timedelta):
        return f"{value / datetime.timedelta(hours=1):.15g} h"
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    return str(value)
