"""Finds the passages that could bear a claim out, or refute it."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, zip_longest

from rag.grounding.findings import Context
from rag.grounding.mentions import Quantity, stated_scale
from rag.grounding.numerals import Numerals, amounts_in
from rag.grounding.subjects import without
from rag.reading.tables.rows import has_cells
from rag.retrieval.glossary import needs_of
from rag.retrieval.ranking import Parts
from rag.retrieval.search import LARGEST_OUTLINED, MAX_QUESTION
from rag.text.keywords import query_terms, terms
from rag.tools.base import EvidenceList, ToolContext
from rag.tools.figures import for_period, rows_for
from rag.tools.gathering.enquiry import stored
from rag.tools.gathering.selection import Piece, as_passages, in_reading_order
from rag.tools.gathering.units import asked_for, names_a_part, with_its_rest
from rag.types import Passage, Source
from storage.documents import DocumentRecord
from storage.passages import PassageRecord
from storage.records import by_id, readable

BEST, ASIDE = 6, 2  # passages: for the claim, and for each clause or figure
MOST_FOUND = 14  # before they are completed
MOST_COMPLETED = 6
MOST_OPENED = 4  # documents
MOST_ASIDES = 6  # clauses, and figures
MOST_MAILS = 10
SHORT = 6  # passages, of a document that is read whole
CAPTION_WITHIN = 3  # passages

_QUICK = Parts(rerank=False, naming=False, headings=False, tidy=False)
_BETWEEN = re.compile(r"[,;:] | \(|\) | (?:and|but|while|because|although|though|which|und|weil|y|et) ")

Queue = list[Piece]  # the best first


class EvidenceSearch:
    """For one text. Its sources have numbers of their own."""

    def __init__(self, context: ToolContext) -> None:
        self._context = context
        self._search = context.kit.search
        self._records = by_id(readable(context.scope))
        self._numbered = EvidenceList()
        self.notices: dict[str, None] = {}
        self.earlier: Sequence[Source] = ()  # that bore out the last statements

    def source(self, n: int) -> Source:
        return next(each for each in self._numbered if each.n == n)

    def __call__(self, claim: str, wanted: Callable[[str], bool], around: Context) -> list[Source]:
        records = [record for key, record in self._records.items() if wanted(key)]
        bare = without(claim, around.subject)
        best = self._hits(records, bare, BEST)
        leaning = " ".join([*around.before[-1:], bare])
        queues = [
            best,
            self._hits(records, claim, ASIDE) if bare != claim else [],
            self._hits(records, f"{around.question} {bare}", BEST // 2) if around.question else [],
            self._hits(records, leaning, ASIDE) if around.before else [],
        ]
        clauses = [each for each in _BETWEEN.split(bare) if len(terms(each)) > 1]
        queues += [self._hits(records, each, ASIDE) for each in clauses[:MOST_ASIDES] if clauses[1:]]
        likely = {piece.record.id: piece.record for piece in _in_turn(queues)}
        opened = records if len(records) <= MOST_OPENED else list(likely.values())[:MOST_OPENED]
        amounts = amounts_in(" ".join([claim, *around.after[:1]]))[:MOST_ASIDES]
        queues += [self._holding(records, opened, each, f"{bare} {around.question}") for each in amounts]
        queues.append(self._pieces_of([each for each in self.earlier if wanted(each.document_id)]))
        found = list(_distinct(_in_turn(queues)))[:MOST_FOUND]
        pieces = [
            *self._named(opened, claim, around),
            *found,
            *self._rows(opened, bare, around),
            *(piece for each in found[:MOST_COMPLETED] for piece in self._completed(each)),
            *(piece for each in found[:ASIDE] for piece in self._thread(each, records)),
        ]
        return list(map(self._numbered.add, as_passages(in_reading_order(list(_distinct(pieces))))))

    def _hits(self, records: Sequence[DocumentRecord], query: str, size: int) -> Queue:
        found = self._search.within(records, query[-MAX_QUESTION:], size, parts=_QUICK, mode="hybrid")
        self.notices |= dict.fromkeys(found.notices)
        return self._pieces_of(found.passages)

    def _holding(
        self, records: Sequence[DocumentRecord], opened: Sequence[DocumentRecord], amount: Quantity, text: str
    ) -> Queue:
        """The passages with that figure, by how many of the claim's rarer words they have."""
        found = []
        for record in opened:
            if passages := self._passages(record):
                numerals = self._search.remembered(
                    ("numerals", record.served_id),
                    lambda: Numerals([each.text for each in passages]),
                )
                found += [Piece(record, passages[at]) for at in sorted(numerals.holding(amount))]
        if closed := [each for each in records if each not in opened or not self._passages(each)]:
            hits = self._pieces_of(self._search.by_word(closed, amount.text, BEST))
            found += [each for each in hits if Numerals([each.passage.text]).holding(amount)]
        asked = set(query_terms(text))
        shared = [asked & self._terms(each) for each in found]
        holders = Counter(chain(*shared))
        worths = [math.fsum(math.log(1 + len(found) / holders[term]) for term in some) for some in shared]
        return [found[at] for at in sorted(range(len(found)), key=lambda at: -worths[at])[:ASIDE]]

    def _terms(self, piece: Piece) -> set[str]:
        known: dict[int, set[str]] = self._search.remembered(("terms", piece.record.served_id), dict)
        if (passage := piece.passage).id not in known:
            known[passage.id] = set(terms(passage.context + passage.text))
        return known[passage.id]

    def _named(self, opened: Sequence[DocumentRecord], claim: str, around: Context) -> Iterator[Piece]:
        """A slide, a page, a figure or a clause; and all of a short document."""
        texts = [claim, *around.before[-1:], around.question]
        naming = next(filter(names_a_part, texts), None)
        for record in opened:
            passages = self._passages(record)
            if len(opened) == 1 and len(passages) <= SHORT:
                yield from (Piece(record, each) for each in passages)
            elif naming:
                for unit in asked_for(naming, passages, self._search.provisions(record)):
                    yield from (Piece(record, each) for each in unit.passages[:SHORT])

    def _rows(self, opened: Sequence[DocumentRecord], claim: str, around: Context) -> Iterator[Piece]:
        """The lines of the financial statements that it speaks of, or that its measure is computed from."""
        lines = needs_of(claim).lines or needs_of(" ".join([*around.before[-1:], around.question])).lines
        if not (lines := [line for line in lines if line.name]):
            return
        for record in for_period(self._context, opened, f"{claim} {around.question}"):
            for passage in rows_for(self._context, record, lines):
                yield from self._captioned(Piece(record, passage))

    def _completed(self, piece: Piece) -> Queue:
        if any(map(has_cells, piece.passage.text.split("\n"))):
            return self._captioned(piece)
        passages = self._passages(piece.record)
        around = with_its_rest(piece.passage, passages) if passages else []
        return [Piece(piece.record, each) for each in around]

    def _captioned(self, piece: Piece) -> Queue:
        """A table's part, back to where its scale is stated. Without one, back to its lead-in."""
        passages, at = self._passages(piece.record), piece.passage.position
        before = [x for x in passages[max(at - CAPTION_WITHIN, 0) : at + 1] if x.pages == piece.passage.pages]
        stating = [place for place, each in enumerate(before) if stated_scale(each.text) != 1]
        opens = has_cells(piece.passage.text.partition("\n")[0])
        first = stating[-1] if stating else max(len(before) - 1 - opens, 0)
        return [Piece(piece.record, each) for each in before[first:]] or [piece]

    def _thread(self, piece: Piece, records: Sequence[DocumentRecord]) -> Queue:
        """A mail has its sender and date at its head, and a later one may change what it said."""
        about = self._context.kit.library.about
        if not (thread := about(piece.record).thread):
            return []
        mails = sorted((x for x in records if about(x).thread == thread), key=lambda x: about(x).date or "")
        read = [piece.record, *mails[-MOST_MAILS:]]
        return [Piece(mail, head) for mail in read for head in self._passages(mail)[:1]]

    def _passages(self, record: DocumentRecord) -> Sequence[PassageRecord]:
        return [] if record.passages > LARGEST_OUTLINED else self._search.passages_of(record)

    def _pieces_of(self, found: Sequence[Passage]) -> Queue:
        pieces = []
        for hit in found:
            record = self._records[hit.document_id]
            held = [
                each for each in self._passages(record) if hit.start <= each.start and each.end <= hit.end
            ]
            pieces += [Piece(record, each) for each in held or [stored(hit, record)]]
        return pieces


def _in_turn(queues: Sequence[Queue]) -> Iterator[Piece]:
    return filter(None, chain(*zip_longest(*queues)))


def _distinct(pieces: Iterator[Piece] | Queue) -> Iterator[Piece]:
    return iter({piece.passage.id: piece for piece in pieces}.values())
