"""Summarises a document, a section, some pages or the collection: all of it, in order."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from rag.grounding.citations import Grounded
from rag.text.markdown import escape
from rag.tools import quotes
from rag.tools.base import ToolContext, ToolResult, reply
from rag.tools.summaries.condensing import OVERALL, Condenser, Note, Task
from rag.tools.summaries.extracting import representative
from rag.tools.summaries.layout import SummaryWriter
from rag.tools.summaries.parts import Read, SummaryPart, coverage, divide, pages_of, size_of, why_unread
from rag.tools.summaries.subjects import Portion, Subjects
from rag.vendors import LARGE
from storage.documents import DocumentRecord

MOST_DOCUMENTS = 50
MOST_SENTENCES = 30  # that can be asked for
ALONE, A_PART, OPENING = 7, 3, 2  # sentences from a model: on a short text, on a part, and on the whole

FOR_NOW = "The model had not finished, so these are quotes from your documents. Ask again to let it go on."


@dataclass
class _Section:
    """Of the summary."""

    record: DocumentRecord
    part: SummaryPart
    quoted: list[quotes.Quote]
    notes: list[Note] = field(default_factory=list)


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
        return result(_quoted(context, sections), quotes.NOTICE)
    # A small window means a local model or a tight rate limit, and many calls.
    is_slow = model.provider == "ollama" or model.limits.prompt_tokens < LARGE.prompt_tokens
    if is_slow:
        await progress.show(
            replace(result(_quoted(context, sections), FOR_NOW), outcome="stopped", is_stand_in=True)
        )
    condenser = Condenser(context, model, afresh)
    report = _ReadingReport(model.model, sum(each.part.size for each in sections), is_slow)
    with progress.timed("generation"):
        opening = await _condense(condenser, report, sections, length, language)
    if condenser.blanks:
        notices.append(f"{model.model} wrote nothing on some of what it read.")
    with progress.timed("verification"):
        written, was_helped = await _checked(context, opening, sections)
    if was_helped:
        notices.append(f"Where nothing that {model.model} wrote has a source, a quote is added.")
    return result(written)


async def _condense(
    condenser: Condenser,
    report: "_ReadingReport",
    sections: Sequence[_Section],
    length: int | None,
    language: str | None,
) -> list[Note]:
    """Gives each section its notes. Returns those on the whole, if there are several."""
    sentences = (length or ALONE) if len(sections) == 1 else 1 if length else A_PART
    for section in sections:
        notes = [Note(passage.text, (passage,)) for passage in section.part.passages]
        task = Task(
            notes, sentences, language, section.record.served_id, partial(report.of, section.record.name)
        )
        section.notes = await condenser.condense(task)
    if len(sections) == 1:
        return []
    contents = {section.record.served_id for section in sections}
    notes = [note for section in sections for note in section.notes]
    content_id = contents.pop() if len(contents) == 1 else None
    return await condenser.condense(
        Task(notes, OPENING, language, content_id, partial(report.of, ""), OVERALL)
    )


async def _checked(
    context: ToolContext, opening: list[Note], sections: Sequence[_Section]
) -> tuple[Grounded, bool]:
    """With whether a section needed a quote, since none of its notes has a source."""
    page, was_helped = SummaryWriter(context), False
    for title, notes, quoted in [("", opening, []), *((s.part.title, s.notes, s.quoted) for s in sections)]:
        await context.progress.status("checking", "Checking against the sources")
        written = [await asyncio.to_thread(page.checked, note) for note in notes]
        if quoted and not any(sentence.citations for sentence in written):
            written.append(page.quoted(quoted[len(quoted) // 2]))
            was_helped = True
        if written:
            page.heading(title)
        for sentence in written:
            page.sentence(sentence)
    return page.grounded, was_helped


class _ReadingReport:
    def __init__(self, model: str, total: int, quoting: bool) -> None:
        self._who = f"Quotes for now. {model}" if quoting else model
        self._total = total
        self._read: set[tuple[str, int]] = set()
        self._done = 0

    def of(self, name: str, batch: Sequence[Note]) -> str:
        share = f"{self._done / self._total:.0%}"
        if batch[0].written:
            return f"{self._who} is putting its notes together ({share} read)"
        new = {
            (p.id, p.start): p for note in batch for p in note.passages if (p.id, p.start) not in self._read
        }
        self._read.update(new)
        self._done += size_of(list(new.values()))
        where = ", ".join(filter(None, [name, pages_of([note.passages[0] for note in batch])]))
        return f"{self._who} is reading {where} ({share})"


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
