"""The passages that are taken for a prompt, within its room."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, takewhile
from typing import NamedTuple

from rag.library.documents import to_passage
from rag.reading.tables.rows import has_cells
from rag.retrieval.merging import join, own_text
from rag.text.keywords import query_terms, terms
from rag.text.sentences import sentence_spans
from rag.types import Passage
from storage.documents import DocumentRecord
from storage.passages import PassageRecord

LEAST_TOKENS = 20  # that a passage takes, with its tags and place
MOST_CHARACTERS_A_TOKEN = 7


class Piece(NamedTuple):
    record: DocumentRecord
    passage: PassageRecord
    link: str | None = None
    is_cut: bool = False


Cost = Callable[[Piece, bool], int]  # in tokens; the flag says that its document has been introduced


class Selection:
    def __init__(self, room: int, cost: Cost) -> None:
        self.room = room
        self.used = 0
        self._cost = cost
        self._taken: dict[int, Piece] = {}
        self._documents: set[str] = set()

    @property
    def pieces(self) -> list[Piece]:
        return list(self._taken.values())

    def take(self, pieces: Iterable[Piece], limit: int | None = None) -> bool:
        """All of them or none. `limit` is for all that has been taken."""
        new = {piece.passage.id: piece for piece in pieces if piece.passage.id not in self._taken}
        free = min(self.room, limit or self.room) - self.used
        if sum(len(piece.passage.text) for piece in new.values()) > MOST_CHARACTERS_A_TOKEN * free:
            return not new
        documents, cost = set(self._documents), 0
        for piece in new.values():
            if (cost := cost + self._cost(piece, piece.record.id in documents)) > free:
                return False
            documents.add(piece.record.id)
        self._taken |= new
        self._documents = documents
        self.used += cost
        return True

    def take_some(self, pieces: Iterable[Piece], limit: int | None = None) -> None:
        """From the first on, as long as they fit."""
        all(self.take([piece], limit) for piece in pieces)

    def take_shares(self, pieces: Sequence[Piece], query: str) -> None:
        """The first of each document. If those do not fit whole, their lines that are nearest the query."""
        firsts = {
            piece.record.id: piece for piece in reversed(pieces) if piece.record.id not in self._documents
        }
        ordered = [piece for piece in pieces if firsts.get(piece.record.id) is piece]
        if not self.take(ordered):
            for place, piece in enumerate(ordered):
                share = (self.room - self.used) // (len(ordered) - place)
                cuts = list(_ever_shorter(piece, query))
                self.take([next((cut for cut in cuts if self._cost(cut, False) <= share), cuts[-1])])


def _ever_shorter(piece: Piece, query: str) -> Iterator[Piece]:
    """Down to the sentence or row that has most of the query's words. A table keeps its header."""
    passage, wanted = piece.passage, set(query_terms(query))
    text = own_text(passage)
    spans = [
        (line.start() + start, line.start() + end)
        for line in re.finditer(".+", text)
        for start, end in ([(0, len(line[0]))] if has_cells(line[0]) else sentence_spans(line[0]))
    ]
    yield piece
    worths = [len(wanted.intersection(terms(text[start:end]))) for start, end in spans]
    best, first, last = worths.index(max(worths)) if spans else 0, 0, len(spans) - 1
    keeps_start = text == passage.text and any(map(has_cells, text.split("\n")))  # the header is in it
    while last > best or (first < best and not keeps_start):
        if keeps_start or last - best > best - first:
            last -= 1
        else:
            first += 1
        start, end = spans[first][0], spans[last][1]
        cut = passage.text.removesuffix(text) + text[start:end]
        shorter = passage._replace(start=passage.start + start, end=passage.start + end, text=cut)
        yield piece._replace(passage=shorter, is_cut=True)


def in_reading_order(pieces: Sequence[Piece]) -> list[Piece]:
    """Neighbours come together and in their order, where the first of them stood."""
    places = {(piece.record.id, piece.passage.position): place for place, piece in enumerate(pieces)}
    runs = [
        [places[key] for _, key in run]
        for _, run in groupby(enumerate(sorted(places)), key=lambda at: (at[1][0], at[1][1] - at[0]))
    ]
    return [pieces[place] for run in sorted(runs, key=min) for place in run]


def after(earlier: Sequence[Piece], needed: Sequence[Piece], selection: Selection) -> list[Piece]:
    """As much of an earlier prompt as leaves room for what is needed, and then the rest of that."""
    selection.take_some(needed)
    kept = list(takewhile(lambda piece: selection.take([piece]), earlier))
    ids = {piece.passage.id for piece in kept}
    return kept + in_reading_order([piece for piece in needed if piece.passage.id not in ids])


def as_passages(pieces: Sequence[Piece]) -> list[Passage]:
    """Neighbours on one page and under one heading become one, so that a table has its header once."""
    places: list[Piece] = []
    for piece in pieces:
        last = places[-1].passage if places else None
        if last and last.section == piece.passage.section and (whole := join(last, piece.passage)):
            places[-1] = places[-1]._replace(passage=whole)
        else:
            places.append(piece)
    return [
        to_passage(passage, record).model_copy(update={"link": link}) for record, passage, link, _ in places
    ]
