"""The tools as a model sees them. A method's signature and docstring are what it reads."""

import asyncio
import inspect
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from rag.errors import InvalidInput
from rag.models.providers.base import ToolCall, ToolSpec
from rag.pictures.looking import Look, look_at, sees
from rag.text.wording import count, page_word
from rag.tools import exploring
from rag.tools.base import ToolContext, ToolResult
from rag.tools.calculation import DESCRIPTION, calculate
from rag.tools.documents import list_documents
from rag.tools.gathering.selection import Piece, as_passages
from rag.tools.prompts import as_data
from rag.tools.search import find
from rag.tools.tables.workspace import Workspace
from rag.types import Passage
from storage.documents import DocumentRecord

HITS = 6
MOST_LISTED, MOST_READ = 200, 500  # more than a result has room for
LONGEST_SHOWN = 80  # characters of a model's words, in a step's summary

_PAGES = re.compile(r"\s*(\d{1,5})(?:\s*[-–]\s*(\d{1,5}))?\s*")


@dataclass(frozen=True)
class Observation:
    """What a tool gave. Its passages are numbered as far as the prompt has room for them."""

    passages: Sequence[Passage] = ()
    remark: str = ""
    result: ToolResult | None = None  # of a computation, whose sources have their numbers


class Actions:
    """For one answer. They only read, and only what is ticked."""

    def __init__(self, context: ToolContext, tables: Workspace, looks: Sequence[Look] = ()) -> None:
        self._context = replace(context, scope=context.ticked or context.scope, focus=(), named_as=())
        self._meant = replace(context, named_as=()) if context.focus else self._context
        self._step = context.progress.step
        self._tables = tables
        self.looks = [*looks]  # every picture that the model has been sent

    async def run(self, call: ToolCall) -> Observation:
        """Raises `InvalidInput` with a correction for the model."""
        if call.name not in (offered := [each.name for each in specs(sees(self._context.model))]):
            raise InvalidInput(f"There is no such tool. Use one of: {', '.join(offered)}.")
        if call.error:
            raise InvalidInput(call.error)
        given = {name: value for name, value in call.arguments.items() if value is not None}
        try:
            arguments = _arguments(call.name).model_validate(given)
        except ValidationError as error:
            fault, names = error.errors()[0], ", ".join(_arguments(call.name).model_fields)
            raise InvalidInput(f"{str(fault['loc'][0])[:40]}: {fault['msg']}. It takes: {names}.") from None
        return await TOOLS[call.name](self, **dict(arguments))

    async def search(self, query: str, document: str = "") -> Observation:
        """Find passages by meaning and keywords. Search for one thing at a time."""
        context = self._within(document) if document else self._meant
        await self._step("search", f"Searching{_where(context, 'in')} for “{_shown(query)}”")
        found = await asyncio.to_thread(find, context, query, HITS)
        return Observation(found.passages, " ".join(found.notices))

    async def find(self, words: str, document: str = "") -> Observation:
        """Find every passage with these exact words."""
        context = self._within(document) if document else self._meant
        await self._step("find", f"Looking for “{_shown(words)}”{_where(context, 'in')}")
        found, is_all = await asyncio.to_thread(exploring.with_words, context, words)
        # Each document's first, before any one's second.
        seen: dict[str, list[Passage]] = {}
        for passage in found:
            seen.setdefault(passage.document_id, []).append(passage)
        ordered = sorted(((n, x) for some in seen.values() for n, x in enumerate(some)), key=lambda at: at[0])
        said = f"{'' if is_all else 'At least '}{count(len(found), 'passage')} in {len(seen)} of"
        said += f" {count(len(context.scope), 'document')}."
        without = [each.name for each in context.scope if each.id not in seen]
        if is_all and seen and 0 < len(without) <= HITS:
            said += f" None in: {as_data(', '.join(without))}."
        return Observation([x for _, x in ordered], said)

    async def list(self, containing: str = "") -> Observation:
        """List the documents, with what each is."""
        await self._step("list", "Listing the documents")
        records = list_documents(self._context, containing)
        entries = [exploring.entry_of(self._context, record) for record in records[:MOST_LISTED]]
        return Observation(entries, f"{count(len(records), 'document')}.")

    async def outline(self, document: str) -> Observation:
        """A document's headings with their pages, and its tables for query_table."""
        (record,) = self._within(document).scope
        await self._step("outline", f"Reading the outline of {record.name}")
        headings = await asyncio.to_thread(exploring.outline_of, self._context, record)
        return Observation([headings], await asyncio.to_thread(self._tables.describe_document, record))

    async def read(self, document: str, pages: str = "", section: str = "") -> Observation:
        """Read pages, as "4" or "4-6", or a section, clause or statement by title or number, or a time."""
        (record,) = self._within(document).scope
        part = _shown(section) or (
            f"{page_word(record.name)}{'s' if re.search('[-–,]', pages) else ''} {_shown(pages)}"
            * bool(pages)
        )
        await self._step("read", ", ".join(filter(None, [f"Reading {record.name}", part])))
        return Observation(await asyncio.to_thread(self._read, record, pages, section))

    async def look(self, document: str, figure: str = "", page: str = "") -> Observation:
        """See a figure, as "Figure 2", or a page or slide, as "4". For charts, photos and layout."""
        (record,) = self._within(document).scope
        part = _shown(figure) if figure else f"{page_word(record.name)} {_shown(page or '1')}"
        await self._step("look", f"Looking at {record.name}, {part}")
        new = await asyncio.to_thread(look_at, self._context, record, figure, page, self.looks)
        self.looks += new
        return Observation(remark="It follows." if new else "You have been shown it already.")

    async def query_table(self, sql: str) -> Observation:
        """Run one DuckDB SELECT over whole tables. It may join them. rowid is the order of the rows."""
        await self._step("query_table", f"Querying the tables: {_shown(sql)}")
        result = await self._tables.query(sql)
        return Observation(result.sources, result=result)

    async def calculate(self, expression: str, label: str = "") -> Observation:
        await self._step("calculate", f"Calculating {_shown(label or expression)}")
        result = await asyncio.to_thread(calculate, self._context, expression, label)
        return Observation(result.sources, " ".join(result.notices), result)

    calculate.__doc__ = DESCRIPTION

    def _within(self, document: str) -> ToolContext:
        return replace(self._context, scope=[exploring.document_called(self._context.scope, document)])

    def _read(self, record: DocumentRecord, pages: str, section: str) -> Sequence[Passage]:
        passages = self._context.kit.search.passages_of(record)
        if pages and record.pages:
            ranges = [_PAGES.fullmatch(each) for each in pages.split(",")]
            spans = [(int(each[1]), int(each[2] or each[1])) for each in ranges if each]
            if len(spans) < len(ranges) or not all(
                1 <= first <= min(last, record.pages) for first, last in spans
            ):
                raise InvalidInput(f'Give pages as "4" or "4-6". It has {count(record.pages, "page")}.')
            passages = [x for x in passages if any(a <= page <= b for a, b in spans for page in x.pages)]
        elif section:
            passages = [*exploring.part_of(self._context, record, section)]
        elif pages:
            raise InvalidInput("It has no pages. Give a section, or neither.")
        return as_passages([Piece(record, passage) for passage in passages[:MOST_READ]])


TOOLS: dict[str, Callable[..., Awaitable[Observation]]] = {
    name: getattr(Actions, name)
    for name in ("search", "find", "list", "outline", "read", "look", "query_table", "calculate")
}


@cache
def specs(with_look: bool = False) -> tuple[ToolSpec, ...]:
    """As short as they can be, since every prompt pays for them."""
    names = (name for name in TOOLS if with_look or name != "look")
    return tuple(ToolSpec(name, inspect.getdoc(TOOLS[name]) or "", _schema(name)) for name in names)


@cache
def _arguments(name: str) -> type[BaseModel]:
    _, *parameters = inspect.signature(TOOLS[name]).parameters.values()
    fields: dict[str, Any] = {x.name: (str, ... if x.default is x.empty else x.default) for x in parameters}
    config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, str_max_length=4000)
    return create_model(name, __config__=config, **fields)


def _schema(name: str) -> dict[str, Any]:
    fields = _arguments(name).model_fields
    return {
        "type": "object",
        "properties": {field: {"type": "string"} for field in fields},
        "required": [field for field, info in fields.items() if info.is_required()],
    }


def _shown(words: str) -> str:
    line = " ".join(words.split())
    return line if len(line) <= LONGEST_SHOWN else f"{line[: LONGEST_SHOWN - 1]}…"


def _where(context: ToolContext, word: str) -> str:
    return f" {word} {context.scope[0].name}" if len(context.scope) == 1 else ""
