"""First questions for a collection, made from its newest documents without a model."""

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, zip_longest

from rag.errors import NotFound
from rag.library.documents import Library
from rag.reading.blocks import Block, Reading
from rag.reading.tables.model import tables_of
from rag.retrieval.intents import slots
from rag.tools.summaries.extracting import BACK_MATTER
from rag.tools.summaries.headings import chapters, without_number
from rag.tools.summaries.subjects import Subjects, Unclear
from rag.types import User
from storage.documents import DocumentRecord

RECENT = 30  # documents; those of one upload, among which the very newest may be a mail's signature
MOST_COMPARED = 200  # documents that a question is tried on
LONG_ENOUGH = 20  # passages
LARGEST_OPENED = 1500  # passages; opening a larger document would hold the page up
LONGEST_LABEL = 60  # characters of a heading, a column's name or a cell
SHORTEST_SECTION = 60  # characters under the heading
ENOUGH_CHAPTERS = 4


def suggest_questions(library: Library, user: User, collection: str | None, limit: int = 3) -> list[str]:
    """The longest of the newest documents take turns, the newest first."""
    scope: Sequence[DocumentRecord] = library.scope(user, collection)
    recent = heapq.nlargest(RECENT, (each for each in scope if each.passages), key=lambda each: each.added_at)
    longest = heapq.nlargest(limit, recent, key=lambda each: min(each.passages, LONG_ENOUGH))
    newest = [each for each in recent if each in longest]
    if len(scope) > MOST_COMPARED:  # a whole name can be mistaken only for the same in other letters
        names = {each.name.casefold() for each in recent}
        scope = [each for each in scope if each.name.casefold() in names]
    subjects = Subjects(library, user, scope)
    # Each begins with another kind of question, so that three documents do not give one question thrice.
    each = [islice(_questions(subjects, record, place), limit) for place, record in enumerate(newest)]
    in_turns = filter(None, chain(*zip_longest(*each)))
    return list(dict.fromkeys(in_turns))[:limit]


def _questions(subjects: Subjects, record: DocumentRecord, place: int) -> Iterator[str]:
    about = f"What is {record.name} about?"
    with suppress(NotFound):  # it has just been deleted
        if record.passages > LARGEST_OPENED:
            questions = [about]
        elif lookups := _lookups(subjects.reading(record).blocks):
            yield from lookups
            return
        else:
            questions = [about, *_on_headings(subjects, record)]
        turn = place % len(questions)
        yield from (each for each in questions[turn:] + questions[:turn] if _leads_to(each, record, subjects))


def _on_headings(subjects: Subjects, record: DocumentRecord) -> list[str]:
    headings = subjects.headings(record)
    if len(outermost := chapters(headings)) < 2:
        return []
    shortest = max(SHORTEST_SECTION, headings[-1].end // 50)
    questions = [
        f"What are the key points of “{heading.title}” in {record.name}?"
        for heading in headings
        if heading.depth - outermost[0].depth in (0, 1)
        and _is_label(without_number(heading.title).strip(" .:"))
        and not BACK_MATTER.search(heading.title)
        and heading.end - heading.start - len(heading.title) >= shortest
    ]
    if len(outermost) >= ENOUGH_CHAPTERS:
        questions.insert(1, f"What are the sections of {record.name}?")
    return questions


def _leads_to(question: str, record: DocumentRecord, subjects: Subjects) -> bool:
    """An odd name or heading may not be understood, so each question is read as the chat would read it."""
    subject, _ = slots(question)
    try:
        portions = subjects.find(subject) if record.name in subject else None
    except Unclear:
        return False
    return [portion.record.id for portion in portions or []] == [record.id]


def _lookups(blocks: Sequence[Block]) -> list[str]:
    """For a document that is mostly a table: cells of a row that its first column tells from all others."""
    tables = [each for each in tables_of(Reading(list(blocks))) if each.columns]
    if 2 * sum(len(each.rows) for each in tables) < len(blocks) or not tables:
        return []
    columns = tables[0].columns
    table = [cells for row in tables[0].rows if len(cells := row.cells) == len(columns)]
    keys = Counter(cells[0] for cells in table)
    row = next((cells for cells in table if keys[cells[0]] == 1 and _is_label(cells[0])), None)
    if row is None:
        return []
    asked = [column for column, cell in zip(columns[1:], row[1:], strict=True) if cell and _is_label(column)]
    return [f"What is the {column} of {row[0]}?" for column in reversed(asked)]


def _is_label(text: str) -> bool:
    return 2 < len(text) <= LONGEST_LABEL and any(char.isalpha() for char in text)
