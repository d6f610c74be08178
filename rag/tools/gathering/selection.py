"""The passages that are taken for a prompt, within its room."""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby, takewhile
from typing import NamedTuple

from rag.library.documents import to_passage
from rag.retrieval.merging import join
from rag.types import Passage
from storage.documents import DocumentRecord
from storage.passages import PassageRecord

SOURCE_TOKENS = 40  # for its tags, number and place
DOCUMENT_TOKENS = 80  # for saying what a document is
MOST_CHARACTERS_A_TOKEN = 7


class Piece(NamedTuple):
    record: DocumentRecord
    passage: PassageRecord
    link: str | None = None


class Selection:
    def __init__(self, room: int, count: Callable[[str], int]) -> None:
        self.room = room
        self.used = 0
        self._count = count
        self._taken: dict[int, Piece] = {}
        self._documents: set[str] = set()

    def __contains__(self, piece: Piece) -> bool:
        return piece.passage.id in self._taken

    @property
    def pieces(self) -> list[Piece]:
        return list(self._taken.values())

    def take(self, pieces: Iterable[Piece], limit: int | None = None) -> bool:
        """All of them or none. `limit` is for all that has been taken."""
        new = {piece.passage.id: piece for piece in pieces if piece not in self}
        free = min(self.room, limit or self.room) - self.used
        if sum(len(piece.passage.text) for piece in new.values()) > MOST_CHARACTERS_A_TOKEN * free:
            return not new
        documents = {piece.record.id for piece in new.values()} - self._documents
        cost = sum(self._count(piece.passage.text) + SOURCE_TOKENS for piece in new.values())
        if (cost := cost + DOCUMENT_TOKENS * len(documents)) > free:
            return False
        self._taken |= new
        self._documents |= documents
        self.used += cost
        return True

    def take_some(self, pieces: Iterable[Piece], limit: int | None = None) -> None:
        """From the first on, as long as they fit."""
        all(self.take([piece], limit) for piece in pieces)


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
    return [to_passage(passage, record).model_copy(update={"link": link}) for record, passage, link in places]
