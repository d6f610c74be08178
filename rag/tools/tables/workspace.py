"""The tables in scope as one database, which a model that has tools may be told of and may query."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import PurePosixPath

from rag.errors import InvalidInput
from rag.text.tokens import count_tokens
from rag.tools.base import ToolContext, ToolResult
from rag.tools.prompts import as_data
from rag.tools.tables.cache import is_sheet, sheets_in
from rag.tools.tables.database import QueryFailed, tables_named
from rag.tools.tables.query import (
    KNOWN,
    LONG_TABLE,
    MOST_TABLES,
    all_rows,
    likely_sheets,
    tables_in_texts,
    unconsidered,
)
from rag.tools.tables.report import Located, notes_on, place, rows_read, size_note, source_of, written
from rag.tools.tables.sandbox import run_confined
from rag.tools.tables.schema import RAW, as_written, describe, loaded
from rag.tools.tables.sheets import Sheet, sql_name
from rag.tools.tables.tagging import tag
from rag.types import Trace
from storage.documents import DocumentRecord
from storage.records import Scope, by_id, once, readable

LONGEST_QUERY = 4000  # characters
TINY_TABLE = 400  # cells, up to which all rows are shown if there is room
BEARS = 3  # `SheetCache.ranked` gives this for a word of a header or a name, and 2 for one of a cell
MOST_LISTED = 20  # names
PART = "__"  # between a file's name and a table's; `sql_name` never makes it


class Workspace:
    """For one answer. A name depends only on the names of the files in scope and of their tables."""

    def __init__(self, context: ToolContext, question: str) -> None:
        self._context = context
        self._question = question
        self._opened: dict[str, dict[str, Sheet]] = {}  # by document

    def describe(self, tokens: int, count: Callable[[str], int] = count_tokens) -> str:
        """The likeliest tables, or nothing. Sheets that are in the evidence by now count as likely."""
        context = self._context
        ranked = self._ranked()
        found = {source.document_id for source in context.evidence}
        ranked.sort(key=lambda pair: -pair[0] - BEARS * (pair[1].id in found))
        has_texts = len(sheets_in(context.scope)) < len(readable(context.scope))
        likely = [each for score, each in ranked if score >= BEARS or each.id in found or not has_texts]
        tables = [(record, sheet) for record in likely[:MOST_TABLES] for sheet in self._likeliest(record)]
        tables += self._in_texts() if has_texts else []
        others = [record for _, record in ranked if record not in likely[:MOST_TABLES]]
        return self._fitted(tables, others, tokens, count) if tables else ""

    def describe_document(
        self, record: DocumentRecord, tokens: int = 2000, count: Callable[[str], int] = count_tokens
    ) -> str:
        """Nothing if it has no table, or is not in scope."""
        is_in_scope = record.id in by_id(readable(self._context.scope))
        tables = [(record, sheet) for sheet in self._likeliest(record)] if is_in_scope else []
        return self._fitted(tables, [], tokens, count) if tables else ""

    async def query(self, sql: str) -> ToolResult:
        """The result's `sources` are the one that it has added to the evidence."""
        sql = sql.strip().rstrip("; \n")
        try:
            named = await asyncio.to_thread(self._read_by, sql)
            stored = await asyncio.to_thread(
                lambda: {n: (as_written if is_raw else loaded)(s) for n, (_, s, is_raw) in named.items()}
            )
            with self._context.progress.timed("computation"):
                result = await run_confined(stored, sql)
        except QueryFailed as failure:
            raise InvalidInput(str(failure)) from None
        tables = list({sheet: (record, sheet) for record, sheet, _ in named.values()}.values())
        typed = {sheet for _, sheet, is_raw in named.values() if not is_raw}
        finding = written(tables, sql, result)
        coverage = f"Computed over {'; '.join(rows_read(tables))}."
        notices = [*notes_on([each for each in tables if each[1] in typed], sql), *size_note(result)]
        remarks = [coverage, *notices, *([] if result["rows"] else ["No rows match."])]
        evidence = self._context.evidence
        source = evidence.add(source_of(finding, evidence.next_number, remarks)[0])
        is_one_cell = len(result["rows"]) == len(result["columns"]) == 1 and not finding.is_empty
        return ToolResult(
            [source],
            coverage=coverage,
            notices=[*notices, *unconsidered(self._context)],
            table=finding.table,
            value=finding.shown[0][0] if is_one_cell else None,
            trace=Trace(queries=[sql]),
        )

    @cached_property
    def _files(self) -> dict[str, DocumentRecord]:
        return _files_in(self._context.scope)

    def _ranked(self) -> list[tuple[int, DocumentRecord]]:
        context = self._context
        sheets = sorted(likely_sheets(context, self._question), key=lambda each: each.name)
        return context.kit.sheets.ranked(context.user, sheets, self._question)

    def _tables(self, record: DocumentRecord) -> dict[str, Sheet]:
        if record.id not in self._opened:
            file = _file_names(self._context.scope)[record.id]
            sheets = all_rows(self._context, record)
            taken = {RAW.removeprefix(PART)}
            titles = [each.title if is_sheet(record) else "" for each in sheets]
            parts = [_name(title or f"table {n}", taken, "sheet") for n, title in enumerate(titles, 1)]
            names = [file] if len(sheets) == 1 else [f"{file}{PART}{part}" for part in parts]
            self._opened[record.id] = dict(zip(names, sheets, strict=True))
        return self._opened[record.id]

    def _likeliest(self, record: DocumentRecord) -> list[Sheet]:
        sheets = list(self._tables(record).values())
        return sorted(sheets, key=lambda each: -len(self._known(record, each))) if sheets[1:] else sheets

    def _known(self, record: DocumentRecord, sheet: Sheet) -> list[str]:
        return [each.kind for each in tag(self._question, sheet, record.name) if each.kind in KNOWN]

    def _in_texts(self) -> list[Located]:
        """Lists that a search would give only part of. A statement's lines are read, and not added up."""
        return [
            (record, sheet)
            for record, sheet in tables_in_texts(self._context, self._question)
            if sheet.rows >= LONG_TABLE and not sheet.is_statement and "column" in self._known(record, sheet)
        ]

    def _fitted(
        self,
        tables: Sequence[Located],
        others: Sequence[DocumentRecord],
        tokens: int,
        count: Callable[[str], int],
    ) -> str:
        """As many as fit with few examples. What room is left goes to more of them, and then to rows."""
        names = [self._name_of(*each) for each in tables]
        files = [_file_names(self._context.scope)[each.id] for each in others[:MOST_LISTED]]

        def told(at: int, examples: int, with_rows: bool = False) -> str:
            record, sheet = tables[at]
            page = f", p. {sheet.table.pages[0]}" if sheet.table.pages else ""
            return describe(
                names[at],
                sheet,
                self._question,
                examples,
                place(record, sheet) + page,
                with_rows,
                has_raw=True,
            )

        def rest(start: int) -> str:
            lists = (_listed([*names[start:], *files], most) for most in (MOST_LISTED, 8, 3, 1))
            listed = next((each for each in lists if count(each) <= tokens // 8), "")
            return f"<source>\n-- Not shown: {as_data(listed)}\n</source>\n\n" if listed else ""

        shown: list[str] = []
        left = tokens
        for at in range(len(tables)):
            fitting = (each for each in (told(at, n) for n in (2, 0)) if count(each + rest(at + 1)) <= left)
            if not (text := next(fitting, "")):
                break
            shown.append(text)
            left -= count(text)
        ending = rest(len(shown))
        left -= count(ending)
        for with_rows in (False, True):
            for at, (_, sheet) in enumerate(tables[: len(shown)]):
                if with_rows and sheet.rows * len(sheet.columns) > TINY_TABLE:
                    continue
                if (more := count(text := told(at, 12, with_rows)) - count(shown[at])) <= left:
                    shown[at], left = text, left - more
        return "".join(shown) + ending if left >= 0 else ""

    def _name_of(self, record: DocumentRecord, sheet: Sheet) -> str:
        # By its place, since the cache may have dropped the document and typed it anew.
        return next(n for n, each in self._tables(record).items() if each.table.start == sheet.table.start)

    def _read_by(self, sql: str) -> dict[str, tuple[DocumentRecord, Sheet, bool]]:
        """The flag: it is read as written. Only these are loaded, so nothing else can be reached."""
        if len(sql) > LONGEST_QUERY:
            raise QueryFailed(f"The query is longer than {LONGEST_QUERY:,} characters.")
        found = {}
        for name, is_defined in tables_named(sql).items():
            record = self._files.get(name.partition(PART)[0])
            if record and (sheet := self._tables(record).get(name.removesuffix(RAW))):
                found[name] = record, sheet, name.endswith(RAW)
            elif not is_defined:
                raise QueryFailed(f'There is no table "{name[:80]}". {self._known_tables(record)}')
        if not found:
            raise QueryFailed(f"The query reads no table. {self._known_tables(None)}")
        return found

    def _known_tables(self, meant: DocumentRecord | None) -> str:
        for record in [*([meant] if meant else []), *(each for _, each in self._ranked()[:MOST_TABLES])]:
            self._tables(record)
        first = self._tables(meant) if meant else {}
        names = dict.fromkeys([*first, *(name for each in self._opened.values() for name in each)])
        known = [f"Known tables: {_listed(names)}."] if names else []
        return " ".join([*known, *unconsidered(self._context)]) or "There is no spreadsheet in scope."


@once
def _files_in(scope: Scope) -> dict[str, DocumentRecord]:
    """By the name that their tables begin with. Sheets get the plain ones."""
    taken, copies, files = set[str](), Counter[str](), {}
    for record in sorted(readable(scope), key=lambda each: (not is_sheet(each), each.name)):
        stem = PurePosixPath(record.name).stem
        copies[stem] += 1
        files[_name(stem, taken, "file", copies[stem])] = record
    return files


@once
def _file_names(scope: Scope) -> dict[str, str]:
    return {record.id: name for name, record in _files_in(scope).items()}


def _name(title: str, taken: set[str], otherwise: str, copies: int = 1) -> str:
    """Cut before it is numbered, so that no copy's name has `PART` in it."""
    return sql_name(sql_name(title, set(), otherwise)[:36], taken, otherwise, copies)


def _listed(names: Iterable[str], most: int = MOST_LISTED) -> str:
    quoted = [f'"{name}"' for name in names]
    return ", ".join(quoted[:most]) + (" and more" if quoted[most:] else "")
