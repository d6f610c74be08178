"""Summarises a document, a section, some pages or the collection: all of it, in order."""

import asyncio
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from functools import partial

from rag import events
from rag.chat.asking import Asking, Steps, say, saying, telling
from rag.chat.draft import Draft
from rag.grounding.citations import Grounded
from rag.library.documents import Library
from rag.models.providers.base import ChatModel
from rag.text.markdown import escape
from rag.tools import quotes
from rag.tools.summaries.condensing import OVERALL, Condenser, Note, Task
from rag.tools.summaries.coverage import Read, coverage, why_unread, without_archives
from rag.tools.summaries.extracting import representative
from rag.tools.summaries.parts import Part, divide, pages_of, size_of
from rag.tools.summaries.requests import Request, summary_request
from rag.tools.summaries.subjects import Portion, Subjects, Unclear
from rag.tools.summaries.writing import Citing, Page
from rag.types import Route, Sentence
from rag.vendors import LARGE
from storage.derived import DerivedStore
from storage.documents import DocumentRecord

MOST_DOCUMENTS = 50
MOST_SENTENCES = 30  # that can be asked for
ALONE, A_PART, OPENING = 7, 3, 2  # sentences from a model: on a short text, on a part, and on the whole

NOTHING = "There is nothing to summarise yet. Add a document, or tick one, and ask again."
WHICH = "Which document do you mean? Name it or tick it, or ask about “all documents”."
FOR_NOW = "The model had not finished, so these are quotes from your documents. Ask again to let it go on."


@dataclass
class _Section:
    """Of the summary."""

    record: DocumentRecord
    part: Part
    quoted: list[quotes.Quote]
    notes: list[Note] = field(default_factory=list)


class Summarising:
    route: Route = "summary"

    def __init__(self, library: Library, derived: DerivedStore) -> None:
        self._library = library
        self._derived = derived

    def take(self, asking: Asking, insist: bool) -> Steps | None:
        request = summary_request(asking.text)
        if request is None and not insist:
            return None
        request = request or Request(asking.text)
        subjects = Subjects(self._library, asking.user, asking.scope, () if insist else asking.history)
        try:
            portions = subjects.find(request.subject)
        except Unclear:
            return saying(asking.draft, WHICH)
        if portions is None:
            if not insist:
                return None
            portions = [Portion(record) for record in asking.scope]
            asking.draft.notices.append("No document or section was named, so this covers all of them.")
        if not portions:
            return saying(asking.draft, NOTHING, "not_found")
        return self._summarise(asking, request, subjects, without_archives(portions, asking.scope))

    async def _summarise(
        self, asking: Asking, request: Request, subjects: Subjects, portions: Sequence[Portion]
    ) -> Steps:
        draft, model = asking.draft, asking.model
        length = request.sentences and min(request.sentences, MOST_SENTENCES)
        read: list[Read] = []
        unread, sections = [], []
        chosen = _newest(portions, draft)
        for portion in chosen:
            yield events.Status(stage="searching", message=f"Reading {portion.record.name}")
            with draft.timed("retrieval"):
                if passages := await asyncio.to_thread(subjects.passages, portion):
                    read.append((portion, passages))
                    sections += await asyncio.to_thread(_sections, read[-1], len(chosen), length)
                else:
                    unread.append(portion)
        if not read:
            yield say(draft, escape(f"There is nothing to summarise: {why_unread(unread)}"), "not_found")
            return
        draft.coverage = coverage(read, len(portions))
        draft.notices += [f"Left out: {why_unread(unread)}"] if unread else []
        draft.notices += portions[0].record.warnings if len(portions) == 1 else []
        citing = Citing(draft.checker, draft.verify)
        if model:
            steps = self._write(model, draft, sections, citing, request.language, length, asking.is_repeat)
        else:
            draft.notices.append(quotes.NOTICE)
            steps = telling(draft, _quoted(sections, citing, draft))
        async with aclosing(steps):
            async for event in steps:
                yield event

    async def _write(
        self,
        model: ChatModel,
        draft: Draft,
        sections: Sequence[_Section],
        citing: Citing,
        language: str | None,
        length: int | None,
        afresh: bool,
    ) -> Steps:
        # A small window means a local model or a tight rate limit, and many calls.
        is_slow = model.provider == "ollama" or model.limits.prompt_tokens < LARGE.prompt_tokens
        if is_slow:
            draft.grounded = _quoted(sections, citing, draft)
            draft.notices.append(FOR_NOW)
            draft.write(draft.grounded.text)
            yield events.Sources(sources=draft.sources)
            yield events.Token(text=draft.text)
        whole, draft.coverage = draft.coverage, draft.coverage if is_slow else None  # nothing is read yet
        condenser = Condenser(model, self._derived, draft, afresh)
        progress = _Progress(model.model, sum(each.part.size for each in sections), is_slow)
        sentences = (length or ALONE) if len(sections) == 1 else 1 if length else A_PART
        opening: list[Note] = []
        with draft.timed("generation"):
            for section in sections:
                notes = [Note(passage.text, (passage,)) for passage in section.part.passages]
                report = partial(progress.of, section.record.name)
                task = Task(notes, sentences, language, section.record.served_id, report)
                async with aclosing(condenser.condense(task)) as steps:
                    async for status in steps:
                        yield status
                section.notes = condenser.result
            if len(sections) > 1:
                contents = {section.record.served_id for section in sections}
                notes = [note for section in sections for note in section.notes]
                content_id = contents.pop() if len(contents) == 1 else None
                task = Task(notes, OPENING, language, content_id, partial(progress.of, ""), OVERALL)
                async with aclosing(condenser.condense(task)) as steps:
                    async for status in steps:
                        yield status
                opening = condenser.result

        page, helped = Page(), False
        with draft.timed("verification"):
            for title, notes, quoted in [
                ("", opening, []),
                *((s.part.title, s.notes, s.quoted) for s in sections),
            ]:
                yield events.Status(stage="checking", message="Checking against the sources")
                written = [await asyncio.to_thread(citing.checked, note) for note in notes]
                if quoted and not any(sentence.citations for sentence in written):
                    written.append(citing.quoted(quoted[len(quoted) // 2]))
                    helped = True
                _set_out(page, title, written)
        draft.notices = [notice for notice in draft.notices if notice != FOR_NOW]
        if condenser.blanks:
            draft.notices.append(f"{model.model} wrote nothing on some of what it read.")
        if helped:
            draft.notices.append(f"Where nothing that {model.model} wrote has a source, a quote is added.")
        draft.cite_from(citing.sources)
        draft.coverage = whole
        draft.text, draft.grounded, draft.outcome = "", page.grounded, "answered"
        async with aclosing(telling(draft, page.grounded)) as ending:
            async for event in ending:
                # Tokens cannot be taken back, so the quotes stay until `Done` replaces them.
                if not (is_slow and isinstance(event, events.Token)):
                    yield event


class _Progress:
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


def _newest(portions: Sequence[Portion], draft: Draft) -> list[Portion]:
    readable = sorted((each for each in portions if each.record.passages), key=lambda p: p.record.added_at)
    older = {each.record.id for each in readable[:-MOST_DOCUMENTS]}
    if older:
        draft.notices.append(
            f"A summary takes the newest {MOST_DOCUMENTS} documents. Tick others to have theirs."
        )
    return [each for each in portions if each.record.id not in older]


def _sections(read: Read, documents: int, length: int | None) -> list[_Section]:
    """A document alone is gone through part by part. Among several, each is one part."""
    portion, passages = read
    if documents > 1:
        parts = [Part(": ".join(filter(None, [portion.record.name, portion.title])), passages)]
        length = 1 if length else A_PART
    else:
        parts = [Part("", passages)] if length else divide(passages)
    return [
        _Section(portion.record, *each) for each in zip(parts, representative(parts, length), strict=True)
    ]


def _quoted(sections: Sequence[_Section], citing: Citing, draft: Draft) -> Grounded:
    page = Page()
    for section in sections:
        if section.quoted:
            page.heading(section.part.title)
        for quote in section.quoted:
            page.item(citing.quoted(quote))
    draft.cite_from(citing.sources)
    return page.grounded


def _set_out(page: Page, title: str, sentences: Sequence[Sentence]) -> None:
    if sentences:
        page.heading(title)
    for sentence in sentences:
        page.sentence(sentence)
