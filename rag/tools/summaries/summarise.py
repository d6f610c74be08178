"""Summarises a document, a section, some pages or the collection, part by part."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rag.errors import ProviderError
from rag.events import Sources
from rag.grounding.attribution import FAILED
from rag.grounding.citations import Grounded
from rag.text.markdown import escape
from rag.tools import quotes
from rag.tools.base import ToolContext, ToolResult, reply
from rag.tools.summaries.digest import digest
from rag.tools.summaries.extracting import representative
from rag.tools.summaries.layout import SummaryWriter
from rag.tools.summaries.parts import Read, SummaryPart, coverage, divide, why_unread
from rag.tools.summaries.reading import A_PART, Reading, Written
from rag.tools.summaries.subjects import Portion, Subjects
from rag.types import Passage, Source
from rag.vendors import LARGE
from storage.documents import DocumentRecord

MOST_DOCUMENTS = 50
MOST_SENTENCES = 30  # that can be asked for

FOR_NOW = "The model had not finished, so these are quotes from your documents. Ask again to let it go on."


@dataclass(frozen=True)
class _Section:
    """Of the summary."""

    record: DocumentRecord
    part: SummaryPart
    quoted: list[quotes.Quote]


async def summarise(
    context: ToolContext,
    portions: Sequence[Portion],
    sentences: int | None = None,
    language: str | None = None,
    afresh: bool = False,
) -> ToolResult:
    """In that many sentences and that language, if given. `afresh` passes over the model's stored replies."""
    model, progress = context.model, context.progress
    subjects = Subjects(context.kit.library, context.user, context.scope)
    length = sentences and min(sentences, MOST_SENTENCES)
    read: list[Read] = []
    unread, sections, notices = [], [], []
    chosen = _newest(portions)
    if len(chosen) < len(portions):
        notices.append(f"A summary takes the newest {MOST_DOCUMENTS} documents. Tick others to have theirs.")
    for portion in chosen:
        await progress.status("searching", f"Reading {portion.record.name}")
        with progress.timed("retrieval"):
            if passages := await asyncio.to_thread(subjects.passages, portion):
                read.append((portion, passages))
                if model:
                    sections += await asyncio.to_thread(_sections, read[-1], len(chosen), length)
            else:
                unread.append(portion)
    if not read:
        return reply(escape(f"There is nothing to summarise: {why_unread(unread)}"), "not_found")
    notices += [f"Left out: {why_unread(unread)}"] if unread else []
    notices += portions[0].record.warnings if len(portions) == 1 else []

    def result(answer: Grounded, *more: str) -> ToolResult:
        return ToolResult(
            list(context.evidence), answer, coverage=coverage(read, len(portions)), notices=[*notices, *more]
        )

    if model is None:
        with progress.timed("generation"):
            return result(await asyncio.to_thread(digest, context, read, length), quotes.NOTICE)
    # A small window means a local model or a tight rate limit, and many calls.
    is_slow = model.provider == "ollama" or model.limits.prompt_tokens < LARGE.prompt_tokens
    if is_slow:
        await progress.show(
            replace(result(_quoted(context, sections), FOR_NOW), outcome="stopped", is_stand_in=True)
        )
    parts = [(each.record, each.part) for each in sections]
    reading = Reading(context, model, parts, length, language, afresh, "Quotes for now. " * is_slow)
    try:
        with progress.timed("generation"):
            notes = await reading.run()
    except ProviderError:
        await progress.emit(Sources(sources=_with(context, reading.given)))
        raise
    if notes.blanks:
        notices.append(f"{model.model} wrote nothing on some of what it read.")
    with progress.timed("verification"):
        written, was_helped = await _checked(context, notes, sections)
    if was_helped:
        notices.append(f"Where nothing that {model.model} wrote has a source, a quote is added.")
    said = coverage(read, len(portions), notes.read)
    if notes.read < sum(len(passages) for _, passages in read):
        notices.append("To have the model read all of it, choose the thorough wait and ask again.")
    return replace(result(written), sources=_with(context, reading.given), coverage=said)


def _with(context: ToolContext, given: Sequence[Passage]) -> list[Source]:
    """Adds what the model read. That comes last, so that the few passages that are cited have low numbers."""
    for passage in given:
        context.evidence.add(passage)
    return list(context.evidence)


async def _checked(
    context: ToolContext, notes: Written, sections: Sequence[_Section]
) -> tuple[Grounded, bool]:
    """With whether a section needed a quote, since none of its notes has a source."""
    page, was_helped = SummaryWriter(context), False
    parts = [(s.part.title, own, s.quoted) for s, own in zip(sections, notes.parts, strict=True)]
    for title, own, quoted in [("", notes.opening, []), *parts]:
        await context.progress.status("checking", "Checking against the sources")
        written = [await asyncio.to_thread(page.checked, note) for note in own]
        if quoted and not any(each.citations and each.verdict not in FAILED for each in written):
            written.append(page.quoted(quoted[len(quoted) // 2]))
            was_helped = True
        if written:
            page.heading(title)
        for sentence in written:
            page.sentence(sentence)
    return page.grounded, was_helped


def _newest(portions: Sequence[Portion]) -> list[Portion]:
    readable = sorted((each for each in portions if each.record.passages), key=lambda p: p.record.added_at)
    older = {each.record.id for each in readable[:-MOST_DOCUMENTS]}
    return [each for each in portions if each.record.id not in older]


def _sections(read: Read, documents: int, length: int | None) -> list[_Section]:
    """A document alone is gone through part by part. Among several, each is one part."""
    portion, passages = read
    if documents > 1:
        parts = [SummaryPart(": ".join(filter(None, [portion.record.name, portion.title])), passages)]
        length = 1 if length else A_PART
    else:
        parts = [SummaryPart("", passages)] if length else divide(passages)
    return [
        _Section(portion.record, *each) for each in zip(parts, representative(parts, length), strict=True)
    ]


def _quoted(context: ToolContext, sections: Sequence[_Section]) -> Grounded:
    page = SummaryWriter(context)
    for section in sections:
        if section.quoted:
            page.heading(section.part.title)
        for quote in section.quoted:
            page.item(page.quoted(quote))
    return page.grounded
