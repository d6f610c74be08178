"""Takes what came from a deleted document out of stored answers, and leaves what other documents support."""

from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from typing import NamedTuple

from rag.chat.tabulating.layout import as_table, grid_of, lines_of
from rag.grounding.results import with_operands
from rag.tools.base import EvidenceList
from rag.tools.tables.cache import is_sheet
from rag.types import Answer, Origin, Sentence, Source, TableGrid, Trace
from storage.documents import DocumentRecord

Version = tuple[str, str]  # a document's id, and the hash of its file at the time
IsGone = Callable[[Version], bool]

ALL_REMOVED = "This answer was removed, because it drew on a document that was deleted or replaced."
PART_REMOVED = "Part of this answer was removed, because it drew on a document that was deleted or replaced."
_WITHDRAWN = "documents that have been unticked, removed or replaced"
SOME_WITHDRAWN = f"What came from {_WITHDRAWN} was left out."
ALL_WITHDRAWN = f"Nothing is left to work from: that answer rests on {_WITHDRAWN}. Ask the question again."
WITHOUT_HISTORY = ("chat", "catalog")  # these routes see neither documents' text nor earlier turns


class Told(NamedTuple):
    answer: Answer
    drawn_on: frozenset[Version]  # what it cites, and whatever else was found for it or shown to the model
    follows: str | None = None  # as in `storage.conversations`
    branch: str = ""
    ticks: dict[str, list[str]] | None = None  # the ids that were "ticked" or "unticked". None: all


def versions_of(source: Source) -> set[Version]:
    """A calculation over the user's own figures has none."""
    origins: list[Source | Origin] = [source, *source.also_from]
    return {(one.document_id, one.version) for one in origins if one.document_id}


def cited_versions(answer: Answer) -> set[Version]:
    own = {version for source in (*answer.sources, *answer.nearest) for version in versions_of(source)}
    if grid := grid_of(answer):  # a row names its document, even if it quotes nothing
        own |= {(row.document_id, row.version) for row in grid.rows}
    return own | (cited_versions(answer.previous) if answer.previous else set())


def researched(answer: Answer, given: Iterable[Source], scope: Sequence[DocumentRecord]) -> set[Version]:
    """What a model with tools was shown or has named. Its steps and its answer may repeat any of that."""
    ids = {document_id for source in given for document_id, _ in versions_of(source)}
    said = "\n".join([*(x.summary for x in answer.steps), *(x["content"] for x in answer.trace.prompt)])
    shown = [each for each in scope if each.id in ids or each.name in said]
    # Tables are described and queried under names of their own, so it may have seen any of them.
    if any(map(is_sheet, shown)) or any(step.tool == "query_table" for step in answer.steps):
        shown += filter(is_sheet, scope)
    return {(each.id, each.sha256) for each in shown}


def outside(scope: Iterable[DocumentRecord]) -> IsGone:
    present = {(record.id, record.sha256) for record in scope}
    return lambda version: version not in present


def lost_among(sources: Iterable[Source], is_gone: IsGone) -> set[int]:
    """Their numbers."""
    return {each.n for each in sources if any(map(is_gone, versions_of(each)))}


def cites(answer: Answer, is_gone: IsGone) -> bool:
    """As its reader sees it: a passage that was only found, or shown to the model, does not count."""
    return bool(lost_among(answer.sources, is_gone) or (answer.previous and cites(answer.previous, is_gone)))


def redact(conversation: Sequence[Told], is_gone: IsGone) -> Iterator[Told]:
    """Each answer, after those that it follows. Text that is removed from one was in their prompts."""
    tainted: set[str | None] = set()  # branches
    for told in conversation:
        gone = set(filter(is_gone, told.drawn_on))
        is_in_history = told.follows in tainted
        answer = told.answer
        if gone or (is_in_history and answer.route not in WITHOUT_HISTORY):
            answer = without(answer, is_gone)
        if gone:
            answer = without_focus_on(answer, {document_id for document_id, _ in gone})
        if is_in_history or answer.answer != told.answer.answer:
            tainted.add(told.branch)
        yield told._replace(answer=answer, drawn_on=told.drawn_on - gone)


def without(answer: Answer, is_gone: IsGone) -> Answer:
    lost = lost_among([*answer.sources, *answer.nearest], is_gone)
    kept = answer.model_copy(
        update={
            "sources": [each for each in answer.sources if each.n not in lost],
            "nearest": [each for each in answer.nearest if each.n not in lost],
            "sentences": [_without_evidence(each, lost) for each in answer.sentences],
            "trace": Trace(mode=answer.trace.mode),
            "steps": [],  # a model wrote them, from all that it had seen
            "value": None,
            "review": None if lost else answer.review,
            "previous": answer.previous and without(answer.previous, is_gone),
        }
    )
    if grid := grid_of(answer):
        return _without_rows(kept, grid, is_gone)
    safe = [each for each in kept.sentences if _stands_on_others(each, lost)]
    claims = [each for each in kept.sentences if each.verdict != "no_claim"]
    # A model may repeat what it was shown without citing it, and a declined computation names columns.
    may_hold_uncited = answer.model is not None or answer.route == "table"
    is_clean = kept.sources == answer.sources and (not may_hold_uncited or (safe and safe == claims))
    return kept if is_clean or not answer.answer else _reduced_to(kept, safe)


def _without_rows(answer: Answer, grid: TableGrid, is_gone: IsGone) -> Answer:
    """Each row rests on its own document alone. The sentence above them counted them all, and goes."""
    rows = [row for row in grid.rows if not is_gone((row.document_id, row.version))]
    if rows == grid.rows:
        return answer
    if not any(row.cells for row in rows):
        return _reduced_to(answer, [])
    evidence = EvidenceList()
    evidence.keep([*answer.sources, *answer.nearest])
    lines = lines_of(answer, grid.model_copy(update={"rows": rows}))
    left = as_table(grid.columns, lines, evidence, is_filtered=grid.is_filtered)
    update = {"answer": left.answer.text, "sentences": left.answer.sentences, "table": left.table}
    return answer.model_copy(update=update | {"notice": PART_REMOVED, "coverage": None, "review": None})


def without_focus_on(answer: Answer, ids: Set[str]) -> Answer:
    focus = [each for each in answer.focus if each.id not in ids]
    coverage = answer.coverage if focus == answer.focus else None  # it may name them too
    previous = answer.previous and without_focus_on(answer.previous, ids)
    return answer.model_copy(update={"focus": focus, "coverage": coverage, "previous": previous})


def _without_evidence(sentence: Sentence, lost: set[int]) -> Sentence:
    evidence = [each for each in sentence.evidence if each.n not in lost]
    if evidence == sentence.evidence:
        return sentence
    return sentence.model_copy(update={"evidence": evidence, "reason": None, "working": []})


def _stands_on_others(sentence: Sentence, lost: set[int]) -> bool:
    is_cited = bool(sentence.citations) and lost.isdisjoint(sentence.citations)
    return is_cited and sentence.verdict in ("supported", "unchecked")


def _reduced_to(answer: Answer, sentences: Sequence[Sentence]) -> Answer:
    text, moved = "", []
    for sentence in sentences:
        start = len(text)
        text += answer.answer[sentence.start : sentence.end]
        moved.append(sentence.model_copy(update={"start": start, "end": len(text)}))
        text += "\n\n"
    held = [*answer.sources, *answer.nearest]
    cited = with_operands((n for sentence in sentences for n in sentence.citations), held)
    near = with_operands((each.n for sentence in sentences for each in sentence.evidence), held) - cited
    return answer.model_copy(
        update={
            "answer": text.removesuffix("\n\n"),
            "sentences": moved,
            "sources": [each for each in answer.sources if each.n in cited],
            "nearest": [each for each in held if each.n in near],
            "notice": PART_REMOVED if sentences else ALL_REMOVED,
            "coverage": None,
            "table": None,
            "review": None,
        }
    )
