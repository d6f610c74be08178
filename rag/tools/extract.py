"""Finds what one document says on a point, and sets several such findings in a table."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from rag import events
from rag.grounding.claims import declines
from rag.grounding.declining import DeclineFilter
from rag.grounding.layout import plain
from rag.text.wording import count
from rag.tools.base import ToolContext, ToolResult, complete
from rag.tools.focus.scope import grounder_for
from rag.tools.forecast import announce
from rag.tools.gathering.briefing import brief
from rag.tools.prompts import INSTRUCTIONS
from rag.tools.quotes.each import MEANING, SILENT, as_cell, empty_table, tabulate, with_row
from rag.tools.quotes.finding import finding_in
from rag.tools.search import find
from rag.types import Trace
from storage.documents import DocumentRecord

PASSAGES_A_CELL = 2
LONGEST_CELL = 600  # characters from a model
READ, WRITTEN = 900, 50  # tokens, for a usual cell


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
    if not context.model:
        await context.progress.status("searching", f"Reading {count(len(documents), 'document')}")
        return await asyncio.to_thread(tabulate, context, documents, topics)
    result = replace(empty_table(topics), outcome="stopped", trace=Trace(queries=list(topics)))
    is_silent: list[bool] = []
    calls = len(documents) * len(topics)
    forecast = await announce(context.progress, context.model, calls, calls * READ, calls * WRITTEN)
    await context.progress.show(result)
    for done, document in enumerate(documents, start=1):
        await context.progress.status(
            "searching", ". ".join(filter(None, [f"Reading {document.name}", forecast]))
        )
        cells = [await extract(context, document, topic) for topic in topics]
        is_silent += [cell.outcome == "not_found" for cell in cells]
        result = replace(
            with_row(result, document.name, [cell.answer for cell in cells]),
            sources=list(context.evidence),
            coverage=f"Searched each of {count(done, 'document')} separately.",
            notices=[*result.notices, *(notice for cell in cells for notice in cell.notices)],
        )
        await context.progress.show(result)
    notices = [*result.notices, MEANING] if any(is_silent) else result.notices
    return replace(result, outcome="not_found" if all(is_silent) else "answered", notices=notices)


def _quote(context: ToolContext, topic: str) -> ToolResult:
    finding = finding_in(context, context.scope[0], topic)
    cell = as_cell(context, finding)
    if finding.quote is None:
        return ToolResult(answer=cell, outcome="not_found")
    return ToolResult([context.evidence.add(finding.quote.source)], cell, value=finding.value)
