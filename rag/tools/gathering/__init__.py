"""Gathers all that a question needs for a model, as far as its prompt has room."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, zip_longest

from rag.retrieval.follow_ups import earlier_questions
from rag.retrieval.glossary import needs_of
from rag.retrieval.ranking import Parts
from rag.retrieval.search import MAX_SIZE, Found
from rag.text.keywords import terms
from rag.tools.base import ToolContext
from rag.tools.figures import for_period, rows_for, statements_of
from rag.tools.focus import kinds_of, without_names
from rag.tools.gathering.selection import SOURCE_TOKENS, Piece, Selection, after, in_reading_order
from rag.tools.gathering.units import Unit, asked_for, with_its_rest
from rag.types import About, Message, Passage, Turn
from storage.documents import DocumentRecord
from storage.passages import PassageRecord

LOOK_UP_TOKENS = 1500  # of sources, which leaves the whole prompt under 2,000
EXCERPT_TOKENS = 13_000  # more of a long document is mostly noise, unless the budget is far larger
SURE_LOGIT = 3.0  # from here on the cross-encoder has found the answer
LONGEST_LOOK_UP = 25  # words
SHARE_TOKENS = 1400  # more for each further document
NEEDED_AGAIN = 3  # of a follow-up's best passages; otherwise it makes do with those of the last question
MOST_SHARES, MOST_RERANKED, MOST_OPENED = 50, 12, 4  # documents
MOST_FRAGMENTS = 6
DEPTH = 12  # passages of each search within one document

_QUICK = Parts(rerank=False, naming=False)
_BETWEEN = re.compile(r"[,;:?] |\. | (?:and|or|vs\.?|versus|und|y|et) ")

Queue = list[Piece]  # the best first


@dataclass(frozen=True)
class Gathered:
    pieces: list[Piece]
    parts: list[str] = field(default_factory=list)  # that were asked for and are there whole
    notices: list[str] = field(default_factory=list)


class Gatherer:
    """For one question, with what its search has `found`."""

    def __init__(self, context: ToolContext, question: str, history: Sequence[Turn], found: Found) -> None:
        self._context, self._search = context, context.kit.search
        self._question, self._history, self.found = question, history, found
        self._query = without_names(context, question)
        self._whole = f"{found.plans[0].earlier} {question}".strip()  # with what a follow-up leans on
        self._needs = needs_of(self._whole)
        asked = question, found.plans[0].earlier
        reaches = [context.kit.intents.of(each).reach for each in asked if each]
        self._reach = "across" if "across" in reaches and len(context.scope) > 1 else reaches[0]
        self._opened: dict[str, Sequence[PassageRecord]] = {}
        readable = [record for record in context.scope if record.passages]
        self._records = {
            record.id: record for record in {x.served_id: x for x in reversed(readable)}.values()
        }

    @property
    def is_look_up(self) -> bool:
        """One plain fact, which the search is sure that it has found."""
        return (
            self._reach == "lookup"
            and (self.found.best_logit or 0) >= SURE_LOGIT
            and len(self.found.plans) == 1
            and len(self._question.split()) <= LONGEST_LOOK_UP
            and not self._needs.is_computed
            and len(self._subjects) < 2
        )

    @property
    def asks_for_the_documents(self) -> bool:
        """Such a request need not share a word with them."""
        return self._reach != "lookup" or bool(self._context.focus or self._units)

    def gather(self, room: int, count: Callable[[str], int], is_local: bool) -> Gathered:
        """A model that `is_local` costs no money or quota, but time for all that it has not just read."""
        selection = Selection(room, count)
        is_small = self.is_look_up and not (is_local and len(self._records) == 1)
        if self._take_everything(selection, LOOK_UP_TOKENS if is_small else room):
            gathered, needed = Gathered(selection.pieces), selection.pieces
        else:
            gathered = self._excerpts(selection)
            needed = (
                gathered.pieces[:NEEDED_AGAIN] if self.is_look_up and not self._units else gathered.pieces
            )
        pieces = in_reading_order(gathered.pieces)
        if is_local:
            asked = earlier_questions(self._history)
            earlier = [x for x in self._given_for(asked[0]) if x.record.id in self._records] if asked else []
            if needed and any(piece.record.id == needed[0].record.id for piece in earlier):
                pieces = after(earlier, needed, Selection(room, count))
            self._given_for(self._question)[:] = pieces
        return replace(gathered, pieces=pieces)

    def _given_for(self, question: str) -> list[Piece]:
        return self._search.remembered(("given", self._context.user.id, question), list)

    def _take_everything(self, selection: Selection, limit: int) -> bool:
        """In a large prompt the order must not depend on the question, or a provider's cache would miss."""
        if sum(record.passages for record in self._records.values()) * SOURCE_TOKENS > limit:
            return False
        by_name = sorted(self._ranked, key=lambda record: record.name)
        is_small = sum(len(each.text) for x in by_name for each in self._passages(x)) < 4 * LOOK_UP_TOKENS
        records = self._ranked if is_small else by_name
        return selection.take([x for record in records for x in _of(record, self._passages(record))], limit)

    def _excerpts(self, selection: Selection) -> Gathered:
        room = selection.room
        limit = max(EXCERPT_TOKENS, room // 3) + SHARE_TOKENS * len(self._subjects[1:])
        limit = LOOK_UP_TOKENS if self.is_look_up else limit
        parts, notices = [], []
        for name, pieces in self._units:
            if selection.take(pieces):
                parts.append(name)
            else:
                selection.take_some(pieces, room * 2 // 3)
                notices.append(f"Only the beginning of {name} fitted the prompt. Ask for a summary of it.")
        limit += selection.used
        queues = self._queues()
        firsts = [queue[0] for queue in queues if queue]
        for piece in chain(self._cited_before(), *self._rows, firsts):
            selection.take([piece], limit)
        for piece in firsts:
            selection.take(self._thread(piece), room if len(firsts) == 1 else limit)
            selection.take(self._completed(piece), limit)
        if not self.is_look_up:
            for pieces in chain(self._openings(), self._statements(), self._short_documents(room)):
                selection.take(pieces, limit)
        for piece in filter(None, chain(*zip_longest(*queues))):
            if selection.used + 2 * SOURCE_TOKENS > min(limit, room):
                break
            is_roomy = selection.used < min(limit, room) // 2 and room > EXCERPT_TOKENS
            if not (is_roomy and selection.take(self._completed(piece), limit)):
                selection.take([piece], limit)
        if left_out := {each.id for each in self._wanted} - {piece.record.id for piece in selection.pieces}:
            read = len(self._wanted) - len(left_out)
            notices.append(
                f"The prompt had room for {read:,} of the {len(self._wanted):,} documents. "
                "Tick fewer, or choose a longer wait."
            )
        return Gathered(selection.pieces or firsts[:1], parts, notices)

    @cached_property
    def best(self) -> list[Piece]:
        return self._pieces_of(self.found.passages)

    @cached_property
    def _ranked(self) -> list[DocumentRecord]:
        """All in scope, the likeliest first."""
        found = [piece.record.id for piece in self.best]
        if self._reach == "across" and len(self._records) > MOST_RERANKED:
            found += [
                piece.record.id for piece in self._hits(self._context.scope, self._query, MAX_SIZE, _QUICK)
            ]
        others = sorted(self._records, key=lambda key: self._records[key].name)
        return [self._records[key] for key in dict.fromkeys([*found, *others])]

    @cached_property
    def _wanted(self) -> list[DocumentRecord]:
        """The documents that the question is about, each of which should have its share."""
        if self._reach == "across":
            return self._ranked
        named = self._ranked if self._context.focus and len(self._records) <= MOST_RERANKED else []
        reports = [record for record in named if "report" in kinds_of(self._context, record)]
        others = [record for record in named if record not in reports and not self._about(record).thread]
        return [*for_period(self._context, reports, self._whole), *others]

    @property
    def _subjects(self) -> list[DocumentRecord]:
        return self._wanted[:MOST_SHARES]

    @cached_property
    def _likeliest(self) -> list[DocumentRecord]:
        return self._subjects or self._ranked[:1]

    @cached_property
    def _units(self) -> list[tuple[str, list[Piece]]]:
        """Of each document that is meant, or else of the likeliest that has such a part."""
        units: list[tuple[str, list[Piece]]] = []
        statements = [line.statement for line in self._needs.lines if not line.name]
        for record in self._subjects or self._ranked[:MOST_OPENED]:
            found = list(asked_for(self._question, self._passages(record), self._search.provisions(record)))
            held = statements_of(self._context, record) if statements else {}
            found += [Unit(f"the {name}", held[name].passages) for name in statements if name in held]
            units += [(f"{name} of {record.name}", _of(record, passages)) for name, passages in found]
            if units and not self._subjects:
                break
        return units

    @cached_property
    def _rows(self) -> list[list[Piece]]:
        lines = self._needs.lines
        return [_of(each, rows_for(self._context, each, lines)) for each in self._likeliest] if lines else []

    def _queues(self) -> list[Queue]:
        """A search for each part of the question, in each document that it is about."""
        scope, size = self._context.scope, 5 if self.is_look_up else 40
        linked = self._pieces_of([each for each in self.found.further if each.link])
        if self.is_look_up:
            return [[*self.best[:2], *linked, *self.best[2:]]]
        fragments = [each for each in _BETWEEN.split(self._query) if terms(each)]
        queues: list[Queue] = []
        for records in (
            [[each] for each in self._subjects] if self._subjects[1:] else [self._subjects or scope]
        ):
            is_shared = len(self._subjects) > 1
            parts = Parts(rerank=len(self._subjects) <= MOST_RERANKED, naming=not is_shared)
            kinds = {kind for record in records for kind in kinds_of(self._context, record) or ["contract"]}
            topics = [topic for topic in self._needs.topics if topic.kind in kinds]
            queues += [self._hits(records, each.wording, 3, _QUICK) for each in topics if each.wording]
            queues += [_of(records[0], self._passages(records[0])[:2]) for each in topics if not each.wording]
            queues.append(
                self._hits(records, self._query, DEPTH if is_shared else size, parts, self._history)
            )
            if 1 < len(fragments) <= MOST_FRAGMENTS and not is_shared:
                queues += [self._hits(records, each, 3, _QUICK) for each in fragments]
        return [*queues, linked] if self._reach == "across" else [self.best, *queues, linked]

    def _openings(self) -> Iterator[list[Piece]]:
        """They say what a document is, and who is in it."""
        for place in range(2):
            for record in self._likeliest:
                if "report" not in kinds_of(self._context, record):
                    yield _of(record, self._passages(record)[place : place + 1])

    def _statements(self) -> Iterator[list[Piece]]:
        for name in dict.fromkeys(line.statement for line in self._needs.lines):
            for record in self._likeliest:
                if statement := statements_of(self._context, record).get(name):
                    yield _of(record, statement.passages)

    def _short_documents(self, room: int) -> Iterator[list[Piece]]:
        for record in self._ranked[:2]:
            passages = self._passages(record)
            if sum(len(each.text) for each in passages) <= room:  # about a quarter of it, in tokens
                yield _of(record, passages)

    def _thread(self, piece: Piece) -> list[Piece]:
        """A later mail may change what an earlier one said."""
        thread = self._about(piece.record).thread
        mails = [each for each in self._records.values() if thread and self._about(each).thread == thread]
        mails.sort(key=lambda each: self._about(each).date or "")
        return [piece for each in mails[-MOST_SHARES:] for piece in _of(each, self._passages(each))]

    def _cited_before(self) -> list[Piece]:
        """A follow-up may work on the figures of the last answer."""
        last = self._history[-1] if self._history else None
        is_follow_up = self.found.plans[0].earlier and earlier_questions(self._history)
        return self._pieces_of(last.sources[:2]) if is_follow_up and isinstance(last, Message) else []

    def _completed(self, piece: Piece) -> list[Piece]:
        return _of(piece.record, with_its_rest(piece.passage, self._passages(piece.record)))

    def _hits(
        self,
        records: Sequence[DocumentRecord],
        query: str,
        size: int,
        parts: Parts,
        history: Sequence[Turn] = (),
    ) -> Queue:
        return self._pieces_of(
            self._search.within(records, query, size, history, parts=parts, mode="hybrid").passages
        )

    def _pieces_of(self, found: Iterable[Passage]) -> list[Piece]:
        """The stored passages that these were joined or cut from, the one that was found first."""
        pieces = []
        for hit in found:
            record = self._records.get(hit.document_id)
            if record and record.sha256 == hit.version:
                held = [
                    each for each in self._passages(record) if each.start < hit.end and hit.start < each.end
                ]
                held.sort(key=lambda each: not hit.id.endswith(f"-{each.id}"))
                pieces += [Piece(record, each, hit.link) for each in held]
        return pieces

    def _passages(self, record: DocumentRecord) -> Sequence[PassageRecord]:
        if record.id not in self._opened:
            self._opened[record.id] = self._search.passages_of(record)
        return self._opened[record.id]

    def _about(self, record: DocumentRecord) -> About:
        return self._context.kit.library.about(record)


def _of(record: DocumentRecord, passages: Iterable[PassageRecord]) -> list[Piece]:
    return [Piece(record, passage) for passage in passages]
