"""Takes a language model through one document: whole, in a few parts, or by each column's best passages."""

import asyncio
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import aclosing
from itertools import groupby, zip_longest

from rag.errors import ProviderError
from rag.grids.answers import cell_from, doubted, merged, seconded
from rag.grids.asking import Asker
from rag.grids.failing import alone
from rag.grids.local import LocalReading
from rag.grids.locating import Shown
from rag.grids.planning import MOST_PASSAGES, OPENING, Call, Planner, cost_of
from rag.grids.types import Cell
from rag.grids.unread import unread
from rag.library.documents import to_passage
from rag.models.providers.base import ChatModel
from rag.text.wording import count, page_word
from rag.tools.base import ToolContext
from rag.tools.gathering.units import with_its_rest
from rag.tools.search import find
from rag.types import Column, Passage
from storage.documents import DocumentRecord

WHOLE = "That is the whole document."
PART = "That is part {} of {}. The others are read separately, so what this part lacks is no cause for doubt."
EXCERPTS = "Those are excerpts from a longer document. What they lack is no cause for doubt."


class ModelReading:
    def __init__(self, context: ToolContext, model: ChatModel, record: DocumentRecord) -> None:
        self._context, self._model, self._record = context, model, record
        self._local = LocalReading(context, record)
        self._records = context.kit.search.passages_of(record)
        self._passages = [to_passage(each, record) for each in self._records]
        self._costs = [cost_of(model, each.text) for each in self._records]

    async def cells(self, columns: Sequence[Column]) -> AsyncGenerator[tuple[int, Cell], None]:
        left = dict(enumerate(columns))
        if not self._passages:
            for index in left:
                yield index, Cell(state="failed", reason="The document has no text that could be read.")
            return
        share = 1.0
        while left:
            indexes = list(left)
            try:
                async with aclosing(self._within(list(left.values()), share)) as cells:
                    async for at, cell in cells:
                        del left[indexes[at]]
                        yield indexes[at], cell
            except ProviderError as error:  # a server may take less than it lists
                if error.type != "too_large" or share < 0.3:
                    raise
                share /= 2

    async def _within(
        self, columns: Sequence[Column], share: float
    ) -> AsyncGenerator[tuple[int, Cell], None]:
        planner, progress = Planner(self._model, columns), self._context.progress
        asker = Asker(planner.model, progress)
        for group, planned in groupby(planner.calls(self._costs, share), lambda call: call.columns):
            asked, calls = [columns[at] for at in group], list(planned)
            found: list[list[Cell]] = [[] for _ in asked]
            read: set[str] = set()
            for number, call in enumerate(calls, start=1):
                shown = await asyncio.to_thread(self._shown, call, asked)
                read |= {each.id for each in shown.passages}
                progress.on_given(shown.passages)
                extent = PART.format(number, len(calls)) if calls[1:] else WHOLE if call.part else EXCERPTS
                part = f", part {number} of {len(calls)}" if calls[1:] else ""
                await progress.status(
                    "generating", f"{self._model.model} is reading {self._record.name}{part}"
                )
                with progress.timed("generation"):
                    replies = await asker.ask(shown.text, asked, extent)
                for index, column, reply, cells in zip(group, asked, replies, found, strict=True):
                    cells.append(await alone(cell_from, self._context, column, reply, shown, self._passages))
                    if number == len(calls):
                        yield index, await alone(self._finished, column, cells, len(read))

    def _finished(self, column: Column, cells: Sequence[Cell], read: int) -> Cell:
        cell, record, total = merged(column, cells), self._record, len(self._passages)
        if not self._model.is_capable and not cell.unsure and cell.state != "failed":
            cell = seconded(self._context, column, cell, self._local.cell(column))
        if cell.state != "not_found":
            return cell
        if not cell.reason:  # or what came near would pass for a finding
            cell.quote = None
        elif not cell.sources:  # an empty answer has no quote, so what its doubt speaks of is searched for
            near = find(self._context, cell.reason, 1, "hybrid").passages[:1]
            cell.sources = [self._passages[at] for each in near for at in self._under(each)][:1]
        if read < total:
            cell.coverage = (
                f"Searched the whole document, and read the likeliest {read} of {total:,} passages."
            )
        elif partly := unread(record):
            cell.coverage = partly
        else:
            size = count(record.pages, page_word(record.name)) if record.pages else count(total, "passage")
            cell.coverage = f"Read the whole document ({size})."
            cell.value = "no" if column.type == "yes_no" else None
        return doubted(cell, *record.warnings[:1])  # such as that a part of the file could not be read

    def _shown(self, call: Call, columns: Sequence[Column]) -> Shown:
        if call.part:
            return Shown([self._passages[at] for at in call.part])
        with self._context.progress.timed("retrieval"):
            queues = [self._best_for(column) for column in columns]
            turns = [at for turn in zip_longest(*queues) for at in turn if at is not None]
        firsts = turns[: len(columns)]
        rests = [x.position for at in firsts for x in with_its_rest(self._records[at], self._records)]
        wanted = [*firsts, 0, *turns[: 2 * len(columns)], *rests, *range(OPENING), *turns]
        chosen, left = [], call.text_tokens
        for at in dict.fromkeys(at for at in wanted if at < len(self._passages)):
            cost = self._costs[at] + cost_of(self._model, f"[Excerpt under: {self._passages[at].section}]")
            if cost <= left:
                chosen.append(at)
                left -= cost
        return Shown([self._passages[at] for at in sorted(chosen)], is_excerpt=True)

    def _best_for(self, column: Column) -> list[int]:
        """The search brings statements and definitions along, and the local reading knows clauses."""
        searched = find(self._context, column.question, MOST_PASSAGES, wordings=[column.name])
        lists: list[Sequence[Passage]] = [
            self._local.likeliest(column, MOST_PASSAGES) or self._local.cell(column).sources,
            [*searched.passages, *searched.further],
        ]
        return list(
            dict.fromkeys(at for turn in zip_longest(*lists) for x in turn if x for at in self._under(x))
        )

    def _under(self, found: Passage) -> Iterator[int]:
        """A search may have joined several passages."""
        return (at for at, x in enumerate(self._passages) if x.start < found.end and found.start < x.end)
