"""What a question is about: which documents, which of their parts, and how much of them."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from rag.retrieval.glossary import needs_of
from rag.retrieval.holdings import holdings_of
from rag.retrieval.ranking import CERTAIN, Parts
from rag.retrieval.search import LARGEST_OUTLINED, MAX_SIZE, Found
from rag.text.keywords import terms
from rag.text.wording import page_word
from rag.tools.base import ToolContext
from rag.tools.figures import for_period, rows_for, statements_of
from rag.tools.focus import kinds_of, without_names
from rag.tools.gathering.selection import Piece
from rag.tools.gathering.units import Unit, asked_for, names_a_part
from rag.types import Passage, Turn
from storage.documents import DocumentRecord
from storage.passages import PassageRecord
from storage.records import once

SURE_LOGIT = 1.0  # from here on the cross-encoder has found the answer
LIKELY_LOGIT = -5.0  # enough if a passage has all of the question's words
SURE_STRENGTH = 0.5  # where it does not know the language
LONGEST_LOOK_UP = 25  # words
MOST_TERMS = 4  # in a question that asks for a line of a statement and no more
MOST_SHARES, FEW, MOST_OPENED = 50, 12, 30  # documents

QUICK = Parts(rerank=False, naming=False)


@once
def _distinct(scope: Sequence[DocumentRecord]) -> dict[str, DocumentRecord]:
    """By id, one for each content."""
    return {record.id: record for record in holdings_of(scope).holders.values()}


@once
def _by_name(scope: Sequence[DocumentRecord]) -> list[DocumentRecord]:
    return sorted(_distinct(scope).values(), key=lambda record: record.name)


class Enquiry:
    """One question, with what its search has `found`."""

    def __init__(self, context: ToolContext, question: str, history: Sequence[Turn], found: Found) -> None:
        self.context, self.question, self.history, self.found = context, question, history, found
        self.query = without_names(context, question)
        self.earlier = found.plans[0].earlier  # what a follow-up leans on
        self.needs = needs_of(f"{self.earlier} {question}")
        self.records = _distinct(context.scope)
        reaches = [context.kit.intents.of(each).reach for each in (question, self.earlier) if each]
        self.is_across = "across" in reaches and len(self.records) > 1
        self._is_narrow = reaches[0] == "lookup" and not self.is_across
        self._opened: dict[str, Sequence[PassageRecord]] = {}

    @cached_property
    def is_look_up(self) -> bool:
        """One plain fact, which the search is sure that it has found."""
        found = self.found
        is_plain = len(found.plans) == 1 and len(self.question.split()) <= LONGEST_LOOK_UP
        if not (self._is_narrow and is_plain) or self.needs.is_computed or self.subjects[1:]:
            return False
        if self.units and not self.needs.lines:
            return True
        if self.rows and not self.needs.topics and len(terms(self.query)) <= MOST_TERMS:
            return True  # the cross-encoder makes little of tables
        if self.earlier and found.scorer:  # the best score may be for the earlier question's answer
            held = terms(" ".join(each.text for each in found.passages[:2]))
            texts = [each.text for each in found.passages[:3]]
            return set(terms(self.query)) <= set(held) or max(found.scorer(self.query, texts)) >= 0
        if found.best_logit is None or found.across:
            return found.strength >= SURE_STRENGTH
        least = LIKELY_LOGIT if found.strength >= CERTAIN else SURE_LOGIT
        return found.best_logit >= least

    @property
    def is_about_the_documents(self) -> bool:
        """Such a request need not share a word with them."""
        return not self._is_narrow or bool(self.context.focus or self.context.named_as or self.units)

    @cached_property
    def best(self) -> list[Piece]:
        return self.pieces_of(self.found.passages)

    @cached_property
    def ranked(self) -> list[DocumentRecord]:
        """All in scope, the likeliest first."""
        found = [each.document_id for each in self.found.passages]
        if self.is_across and len(self.records) > FEW:
            found += [each.record.id for each in self.hits(self.context.scope, self.query, MAX_SIZE)]
        first = {key: self.records[key] for key in found if key in self.records}
        return [*first.values(), *(each for each in _by_name(self.context.scope) if each.id not in first)]

    @cached_property
    def meant(self) -> list[DocumentRecord]:
        """The documents that the question is about, each of which should have its share."""
        if self.is_across:
            return self.ranked
        named = self.ranked if self.context.focus and len(self.records) <= FEW else []
        reports = [record for record in named if "report" in kinds_of(self.context, record)]
        others = [record for record in named if record not in reports and not self.thread_of(record)]
        return [*for_period(self.context, reports, f"{self.earlier} {self.question}"), *others]

    @property
    def subjects(self) -> list[DocumentRecord]:
        return self.meant[:MOST_SHARES]

    @cached_property
    def units(self) -> list[tuple[str, list[Piece]]]:
        """The parts that it asks for by name: of each subject, or of the likeliest document that has any."""
        units: list[tuple[str, list[Piece]]] = []
        statements = [line.statement for line in self.needs.lines if not line.name]
        if not (statements or names_a_part(self.question)):
            return []
        for record in self.subjects or self.ranked[:MOST_OPENED]:
            provisions = self.context.kit.search.provisions(record)
            found = list(asked_for(self.question, self.passages(record), provisions, page_word(record.name)))
            held = statements_of(self.context, record) if statements else {}
            found += [Unit(f"the {name}", held[name].passages) for name in statements if name in held]
            units += [(f"{name} of {record.name}", self.pieces(record, some)) for name, some in found]
            if units and not self.subjects:
                break
        return units

    @cached_property
    def rows(self) -> list[Piece]:
        """Of financial statements, with the lines that it needs."""
        records = self.subjects or self.ranked[:1] if self.needs.lines else []
        return [
            x for each in records for x in self.pieces(each, rows_for(self.context, each, self.needs.lines))
        ]

    def hits(
        self,
        records: Sequence[DocumentRecord],
        query: str,
        size: int,
        parts: Parts = QUICK,
        alone: bool = False,
    ) -> list[Piece]:
        """The question itself is searched with what it leans on, unless `alone`."""
        history = self.history if self.earlier and query == self.query and not alone else ()
        found = self.context.kit.search.within(records, query, size, history, parts=parts, mode="hybrid")
        return self.pieces_of(found.passages)

    def thread_of(self, record: DocumentRecord) -> str | None:
        return self.context.kit.library.about(record).thread

    def passages(self, record: DocumentRecord) -> Sequence[PassageRecord]:
        if record.id not in self._opened:
            is_huge = record.passages > LARGEST_OUTLINED  # a sheet of data, of which only hits are taken
            self._opened[record.id] = [] if is_huge else self.context.kit.search.passages_of(record)
        return self._opened[record.id]

    def pieces(self, record: DocumentRecord, passages: Iterable[PassageRecord] | None = None) -> list[Piece]:
        """All of the document, unless some passages are given."""
        return [Piece(record, each) for each in (self.passages(record) if passages is None else passages)]

    def pieces_of(self, found: Iterable[Passage]) -> list[Piece]:
        """The stored passages that these were joined or cut from, the one that was found first."""
        pieces = []
        for hit in found:
            record = self.records.get(hit.document_id)
            if record and record.sha256 == hit.version:
                held = [
                    each for each in self.passages(record) if each.start < hit.end and hit.start < each.end
                ]
                held.sort(key=lambda each: not hit.id.endswith(f"-{each.id}"))
                pieces += [Piece(record, each, hit.link) for each in held or [stored(hit, record)]]
        return pieces


def stored(hit: Passage, record: DocumentRecord) -> PassageRecord:
    """Its start stands in for its position, which is not known."""
    place = int(hit.id.rpartition("-")[2]), record.served_id, hit.start, hit.start, hit.end
    return PassageRecord(*place, hit.pages, hit.section, "", hit.text, hit.seconds)
