"""Searches each document for the same things, and sets the findings in a table."""

import asyncio
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass, field

from rag import events
from rag.chat.asking import Asking, Steps, saying
from rag.chat.comparison import Comparison, read_comparison
from rag.chat.draft import Draft
from rag.chat.generation import Reply
from rag.chat.prompts import build_prompt
from rag.grounding.citations import NOT_ASKED, Grounded, Grounder
from rag.grounding.declining import declines
from rag.grounding.statements import plain
from rag.reading.blocks import SECTION_SEPARATOR
from rag.retrieval.ranking import Scorer
from rag.retrieval.search import Search
from rag.text.keywords import terms
from rag.text.markdown import escape, unescape
from rag.text.wording import count
from rag.tools import quotes
from rag.types import Route, Source, Table
from storage.documents import DocumentRecord

MOST_DOCUMENTS = 50
PASSAGES_A_CELL = 2
LONGEST_CELL = 600  # characters from a model
CLOSE_ENOUGH = 0.22  # the cosine between a topic and a quote that speaks of it
COSINE_AS_LOGIT = 20

SILENT = "Nothing found"
WHAT_ABOUT = (
    "What should I compare? Name a point or two, as in “Compare the notice periods in these contracts”."
)


@dataclass
class _Cell:
    topic: str
    sources: list[Source] = field(default_factory=list)  # none where the document is silent
    quoted: list[quotes.Quote] = field(default_factory=list)
    written: Grounded = field(default_factory=lambda: Grounded(SILENT, []))


class Comparing:
    route: Route = "compare"

    def __init__(self, search: Search) -> None:
        self._search = search

    def take(self, asking: Asking, insist: bool) -> Steps | None:
        comparison = read_comparison(asking.text, [each for each in asking.scope if each.passages], insist)
        if comparison is None:
            return None
        if not 1 < len(comparison.documents) <= MOST_DOCUMENTS:
            size = len(comparison.documents)
            words = f"I can compare from 2 to {MOST_DOCUMENTS} documents, not {size:,}. Tick those you want."
            return saying(asking.draft, words, "not_found")
        return self._compare(asking, comparison) if comparison.topics else saying(asking.draft, WHAT_ABOUT)

    async def _compare(self, asking: Asking, comparison: Comparison) -> Steps:
        draft, sources = asking.draft, list[Source]()
        rows = []
        for record in comparison.documents:
            yield events.Status(stage="searching", message=f"Searching {record.name}")
            with draft.timed("retrieval"):
                cells = [await asyncio.to_thread(self._find, record, t, sources) for t in comparison.topics]
            rows.append((record.name, cells))
        draft.cite_from(sources)
        draft.trace.queries = comparison.topics
        draft.coverage = f"Searched each of {count(len(rows), 'document')} separately."
        draft.notices += [] if asking.model else [quotes.NOTICE]
        yield events.Sources(sources=sources)
        table = _Table(draft, ["Document", *(topic[0].upper() + topic[1:] for topic in comparison.topics)])
        yield events.Token(text=draft.text)
        for name, cells in rows:
            for cell in cells:
                async with aclosing(_write(asking, name, cell)) as steps:
                    async for event in steps:
                        yield event
            yield events.Token(text=table.add(name, [cell.written for cell in cells]))
            if draft.verify and (checked := [each for cell in cells for each in cell.written.sentences]):
                yield events.Verification(sentences=checked)
        is_silent = [not cell.written.sentences for _, cells in rows for cell in cells]
        draft.outcome = "not_found" if all(is_silent) else "answered"
        if any(is_silent):
            draft.notices.append(
                f"“{SILENT}” means that a search of that document found nothing on the point."
            )

    def _find(self, record: DocumentRecord, topic: str, sources: list[Source]) -> _Cell:
        """Adds the cell's passages to `sources`."""
        found = self._search.within([record], topic, PASSAGES_A_CELL, mode="hybrid")
        own = [Source(**dict(each), n=n) for n, each in enumerate(found.passages, start=len(sources) + 1)]
        scorer = self._fit if found.scorer else None  # None: the models do not know the language
        quoted = quotes.choose_quotes(topic, own, scorer, most=1) if own else []
        if not (quoted and _speaks_of(topic, quoted[0], scorer)):
            return _Cell(topic)
        sources += own
        return _Cell(topic, own, quoted)

    def _fit(self, topic: str, texts: Sequence[str]) -> list[float]:
        return [COSINE_AS_LOGIT * (cosine - CLOSE_ENOUGH) for cosine in self._search.closeness(topic, texts)]


class _Table:
    """The draft's text, sentences and `table`, which grow together so that Stop keeps whole rows."""

    def __init__(self, draft: Draft, columns: list[str]) -> None:
        self._draft = draft
        self._table = draft.table = Table(columns=columns, rows=[])
        draft.write(f"| {' | '.join(map(escape, columns))} |\n{'| --- ' * len(columns)}|")
        self._grounded = draft.grounded = Grounded(draft.text, [])

    def add(self, name: str, cells: Sequence[Grounded]) -> str:
        row, sentences = f"\n| {escape(name)} | ", list(self._grounded.sentences)
        for cell in cells:
            shift = len(self._draft.text) + len(row)
            sentences += [
                each.model_copy(update={"start": each.start + shift, "end": each.end + shift})
                for each in cell.sentences
            ]
            row += cell.text.replace("\n", " ") + " | "
        self._draft.write(row.rstrip())
        self._grounded = self._draft.grounded = Grounded(self._draft.text, sentences)
        self._table.rows.append([name, *(" ".join(unescape(cell.text).split()) for cell in cells)])
        return row.rstrip()


async def _write(asking: Asking, name: str, cell: _Cell) -> Steps:
    """Each cell is checked against its own document alone, so a citation cannot stray to another."""
    model, draft = asking.model, asking.draft
    if not cell.sources:
        return
    if model is None:
        cell.written = quotes.as_answer(cell.quoted, draft.verify)
        return
    yield events.Status(stage="generating", message=f"Asking {model.model} about {name}")
    question = f"What does this document say about: {cell.topic}? Answer in one short sentence."
    prompt = build_prompt(question, cell.sources, [], model.limits.prompt_tokens)
    reply = Reply(model, prompt.messages, LONGEST_CELL, draft)
    with draft.timed("generation"):
        async with aclosing(reply.waits()) as waits:
            async for status in waits:
                yield status
    grounder = Grounder(draft.checker, prompt.sources, question)
    with draft.timed("verification"):
        text = plain(reply.text).replace("|", "/")
        grounded = await asyncio.to_thread(grounder.ground, text, None if draft.verify else NOT_ASKED)
    if not grounded.sentences:
        cell.written = quotes.as_answer(cell.quoted, draft.verify)
        draft.notices.append(f"{model.model} wrote nothing for {name}, so it is quoted.")
    elif not declines(grounded.sentences):
        cell.written = grounded


def _speaks_of(topic: str, quote: quotes.Quote, scorer: Scorer | None) -> bool:
    text = f"{quote.source.section.rpartition(SECTION_SEPARATOR)[2]} {quote.text}".strip()
    wanted = set(terms(topic))
    shared = wanted.intersection(terms(text))
    if shared == wanted or scorer is None:
        return 2 * len(shared) >= len(wanted)
    return scorer(topic, [text])[0] >= 0
