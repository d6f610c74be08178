"""Finds what one document says on a point, and sets several such findings in a table."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from rag import events
from rag.grounding.citations import Grounded
from rag.grounding.claims import declines
from rag.grounding.declining import DeclineFilter
from rag.grounding.layout import plain
from rag.reading.blocks import SECTION_SEPARATOR
from rag.retrieval.ranking import Scorer
from rag.text.keywords import terms
from rag.text.markdown import escape, unescape
from rag.text.wording import count
from rag.tools import quotes
from rag.tools.base import ToolContext, ToolResult, complete
from rag.tools.focus.scope import grounder_for
from rag.tools.forecast import announce
from rag.tools.gathering.briefing import brief
from rag.tools.prompts import INSTRUCTIONS
from rag.tools.search import find
from rag.types import Source, Table, Trace
from storage.documents import DocumentRecord

PASSAGES_A_CELL = 2
LONGEST_CELL = 600  # characters from a model
READ, WRITTEN = 900, 50  # tokens, for a usual cell
CLOSE_ENOUGH = 0.22  # the cosine between a topic and a quote that speaks of it
COSINE_AS_LOGIT = 20

SILENT = Grounded("Nothing found", [])


async def extract(context: ToolContext, document: DocumentRecord, topic: str) -> ToolResult:
    """One sentence, checked against that document alone, so that a citation cannot stray to another."""
    model, progress = context.model, context.progress
    context = replace(context, scope=[document], focus=(), ticked=(), named_as=())
    if not model:
        return await asyncio.to_thread(_quote, context, topic)
    found = await asyncio.to_thread(find, context, topic, PASSAGES_A_CELL + 1)
    question = f"What does this document say about: {topic}? Answer in one short sentence."
    prompt = brief(context, model, question, [], found, INSTRUCTIONS, "", model.limits.prompt_tokens)
    await progress.emit(events.Sources(sources=list(context.evidence)))
    with progress.timed("generation"):
        reply = await complete(model, prompt.messages, progress, LONGEST_CELL)
    declining = DeclineFilter(question, prompt.messages[-1].content)
    text = plain(declining.feed(reply) + declining.finish()).replace("|", "/")
    with progress.timed("verification"):
        grounder = grounder_for(context, prompt.sources, question)
        written = await asyncio.to_thread(grounder.ground, text, context.unchecked)
    if not written.sentences:
        quoted = await asyncio.to_thread(_quote, context, topic)
        return replace(quoted, notices=[f"{model.model} wrote nothing for {document.name}, so it is quoted."])
    if declines(written.sentences):
        return ToolResult(prompt.sources, SILENT, "not_found")
    return ToolResult(prompt.sources, written)


async def compare(
    context: ToolContext, documents: Sequence[DocumentRecord], topics: Sequence[str]
) -> ToolResult:
    """A row for each document, and a column for each topic. Stop keeps whole rows."""
    columns = ["Document", *(topic[0].upper() + topic[1:] for topic in topics)]
    result = ToolResult(
        answer=Grounded(f"| {' | '.join(map(escape, columns))} |\n{'| --- ' * len(columns)}|", []),
        outcome="stopped",
        notices=[] if context.model else [quotes.NOTICE],
        trace=Trace(queries=list(topics)),
    )
    rows: list[list[str]] = []
    is_silent: list[bool] = []
    calls, forecast = len(documents) * len(topics), ""
    if context.model:
        forecast = await announce(context.progress, context.model, calls, calls * READ, calls * WRITTEN)
    await context.progress.show(result)
    for document in documents:
        await context.progress.status(
            "searching", ". ".join(filter(None, [f"Reading {document.name}", forecast]))
        )
        cells = [await extract(context, document, topic) for topic in topics]
        is_silent += [cell.outcome == "not_found" for cell in cells]
        rows.append([document.name, *(" ".join(unescape(cell.answer.text).split()) for cell in cells)])
        result = replace(
            result,
            sources=list(context.evidence),
            answer=_with_row(result.answer, document.name, [cell.answer for cell in cells]),
            coverage=f"Searched each of {count(len(rows), 'document')} separately.",
            notices=[*result.notices, *(notice for cell in cells for notice in cell.notices)],
            table=Table(columns=columns, rows=rows),
        )
        await context.progress.show(result)
    meaning = f"“{SILENT.text}” means that a search of that document found nothing on the point."
    notices = [*result.notices, meaning] if any(is_silent) else result.notices
    return replace(result, outcome="not_found" if all(is_silent) else "answered", notices=notices)


def _quote(context: ToolContext, topic: str) -> ToolResult:
    search = context.kit.search

    def fit(topic: str, texts: Sequence[str]) -> list[float]:
        return [COSINE_AS_LOGIT * (cosine - CLOSE_ENOUGH) for cosine in search.closeness(topic, texts)]

    found = find(context, topic, PASSAGES_A_CELL)
    scorer = fit if found.scorer and not found.across else found.scorer
    candidates = [Source(**dict(each), n=n) for n, each in enumerate(found.passages, start=1)]
    chosen = quotes.choose_quotes(topic, candidates, scorer, most=1) if candidates else []
    if not (chosen and _speaks_of(topic, chosen[0], scorer)):
        return ToolResult(answer=SILENT, outcome="not_found")
    sources = [context.evidence.add(each) for each in candidates]
    numbered = [replace(quote, source=context.evidence.add(quote.source)) for quote in chosen]
    return ToolResult(sources, quotes.as_answer(numbered, context.verify, named=False))


def _speaks_of(topic: str, quote: quotes.Quote, scorer: Scorer | None) -> bool:
    text = f"{quote.source.section.rpartition(SECTION_SEPARATOR)[2]} {quote.text}".strip()
    wanted = set(terms(topic))
    shared = wanted.intersection(terms(text))
    if shared == wanted or scorer is None:
        return 2 * len(shared) >= len(wanted)
    return scorer(topic, [text])[0] >= 0


def _with_row(table: Grounded, name: str, cells: Sequence[Grounded]) -> Grounded:
    text, sentences = f"{table.text}\n| {escape(name)} | ", list(table.sentences)
    for cell in cells:
        sentences += [
            each.model_copy(update={"start": each.start + len(text), "end": each.end + len(text)})
            for each in cell.sentences
        ]
        text += cell.text.replace("\n", " ") + " | "
    return Grounded(text.rstrip(), sentences)
