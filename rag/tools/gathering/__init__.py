"""Gathers all that a question needs for a model, as far as its prompt has room."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, zip_longest

from rag.retrieval.follow_ups import earlier_questions, only_names_something
from rag.retrieval.ranking import Parts
from rag.text.keywords import terms
from rag.tools.figures import statements_of
from rag.tools.focus import kinds_of
from rag.tools.focus.entries import Entries
from rag.tools.gathering.enquiry import FEW, Enquiry
from rag.tools.gathering.selection import LEAST_TOKENS, Cost, Piece, Selection, after, in_reading_order
from rag.tools.gathering.units import with_its_rest
from rag.types import Message
from storage.records import with_ids

LOOK_UP_TOKENS = 1500  # of sources, which leaves the whole prompt under 2,000
EXCERPT_TOKENS = 13_000  # more of a long document is mostly noise, unless the budget is far larger
MEASURE_TOKENS = 5500  # for a ratio, whose statements hold nearly all that it needs
SHARE_TOKENS = 1400  # more for each further document
NEEDED_AGAIN = 3  # of a follow-up's best passages; otherwise it makes do with those of the last question
DEEP, SHARED, ASIDE = 40, 12, 3  # passages: for the question, for it in one of several documents, for a part
FAINT = 0.1  # the strength of a search that is not worth a long prompt
MOST_FRAGMENTS = 6
SHORT_SECTION = 3  # passages
MOST_MAILS = 30

_BETWEEN = re.compile(r"[,;:?] |\. | (?:and|or|vs\.?|versus|und|y|et) ")

Queue = list[Piece]  # the best first


@dataclass(frozen=True)
class Gathered:
    pieces: list[Piece]
    parts: list[str] = field(default_factory=list)  # that were asked for and are there whole
    notices: list[str] = field(default_factory=list)


def gather(enquiry: Enquiry, room: int, cost: Cost, is_local: bool) -> Gathered:
    """A model that `is_local` costs no money or quota, but time for all that it has not just read."""
    selection = Selection(room, cost)
    is_small = enquiry.is_look_up and not (is_local and len(enquiry.records) == 1)
    is_whole = _take_everything(enquiry, selection, LOOK_UP_TOKENS if is_small else room)
    gathered = Gathered(selection.pieces) if is_whole else _excerpts(enquiry, selection)
    pieces = in_reading_order(gathered.pieces)
    if is_local and pieces:
        is_few = enquiry.is_look_up and not (is_whole or enquiry.units or enquiry.thread_of(pieces[0].record))
        needed = gathered.pieces[: NEEDED_AGAIN if is_few else None]
        last = [piece for asked in earlier_questions(enquiry.history)[:1] for piece in _given(enquiry, asked)]
        earlier = [x for x in last if enquiry.records.get(x.record.id) == x.record and not x.is_cut]
        if any(piece.record.id == needed[0].record.id for piece in earlier):
            pieces = after(earlier, needed, Selection(room, cost))
        _given(enquiry, enquiry.question)[:] = pieces
    return replace(gathered, pieces=pieces)


def _given(enquiry: Enquiry, question: str) -> list[Piece]:
    """What the model last read for that question. It is forgotten when the library changes."""
    return enquiry.context.kit.search.remembered(("given", enquiry.context.user.id, question), list)


def _take_everything(enquiry: Enquiry, selection: Selection, limit: int) -> bool:
    """In a large prompt the order must not depend on the question, or a provider's cache would miss."""
    records = enquiry.records.values()
    if len(records) * LEAST_TOKENS > limit or sum(each.passages for each in records) * LEAST_TOKENS > limit:
        return False
    if selection.take(chain(*map(enquiry.pieces, enquiry.ranked)), min(limit, LOOK_UP_TOKENS)):
        return True
    by_name = sorted(enquiry.ranked, key=lambda record: record.name)
    return selection.take(chain(*map(enquiry.pieces, by_name)), limit)


def _excerpts(enquiry: Enquiry, selection: Selection) -> Gathered:
    """The parts that are asked for, the best of each search, what completes those, and then the next best."""
    parts, notices, room = [], [], selection.room
    for name, pieces in enquiry.units:
        if selection.take(pieces):
            parts.append(name)
        else:
            selection.take_some(pieces, selection.used + room * 2 // 3 // len(enquiry.units))
            notices.append(f"Only the beginning of {name} fitted the prompt.")
    wanted = max(EXCERPT_TOKENS, room // 3) + SHARE_TOKENS * len(enquiry.subjects[1:])
    if enquiry.rows and enquiry.needs.is_computed and not enquiry.needs.topics:
        wanted = MEASURE_TOKENS + SHARE_TOKENS * len(enquiry.subjects[1:])
    is_long_shot = enquiry.found.strength < FAINT and not enquiry.is_about_the_documents
    limit = min(room, selection.used + (LOOK_UP_TOKENS if enquiry.is_look_up or is_long_shot else wanted))
    queues = [queue for queue in _queues(enquiry) if queue]
    firsts = [queue[0] for queue in queues]
    leading = [*enquiry.rows, *firsts]
    if enquiry.subjects[1:]:
        wordings = [enquiry.earlier, enquiry.query, *(topic.wording for topic in enquiry.needs.topics)]
        selection.take_shares(leading, " ".join(wordings))
    for piece in [*_cited_before(enquiry), *leading]:
        selection.take([piece], limit)
    for piece in firsts:
        selection.take(_thread(enquiry, piece), room if piece is firsts[0] else limit)
        selection.take(_completed(enquiry, piece), limit)
    for pieces in () if enquiry.is_look_up else _surroundings(enquiry, firsts, room):
        selection.take(pieces, limit)
    for piece in filter(None, chain(*zip_longest(*queues))):
        is_roomy = room > EXCERPT_TOKENS and selection.used < limit // 2
        if not (is_roomy and selection.take(_completed(enquiry, piece), limit)):
            selection.take([piece], limit)
        if not enquiry.is_look_up:
            selection.take(_thread(enquiry, piece), limit)
    read = {piece.record.id for piece in selection.pieces}.intersection(each.id for each in enquiry.meant)
    if len(read) < len(enquiry.meant):
        cure = "Tick fewer" + ", or choose a longer wait" * (len(read) < len(enquiry.subjects))
        notices.append(f"The model was given {len(read):,} of the {len(enquiry.meant):,} documents. {cure}.")
    return Gathered(selection.pieces or firsts[:1], parts, notices)


def _queues(enquiry: Enquiry) -> Iterator[Queue]:
    """A search for each part of the question, in each document that it is about."""
    linked = enquiry.pieces_of(each for each in enquiry.found.further if each.link)
    subjects = enquiry.subjects
    if not enquiry.is_across:
        yield [*enquiry.best[:2], *linked, *enquiry.best[2:]]
    if enquiry.earlier and only_names_something(enquiry.question):  # "And the shop?" may be another file's
        for piece in enquiry.hits(enquiry.context.scope, enquiry.query, 1, alone=True)[:1]:
            yield enquiry.hits([piece.record], enquiry.query, ASIDE)
    if enquiry.is_look_up:
        return
    for records in [[each] for each in subjects] if subjects[1:] else [subjects or enquiry.context.scope]:
        kinds = {kind or "contract" for kind in Entries(records).values("kinds")}
        for topic in enquiry.needs.topics:
            if topic.kind in kinds and topic.wording:
                yield enquiry.hits(records, topic.wording, ASIDE)
            elif topic.kind in kinds:
                yield enquiry.pieces(records[0] if subjects else enquiry.ranked[0])[:2]
        parts = Parts(rerank=len(subjects) <= FEW, naming=not subjects)
        yield enquiry.hits(records, enquiry.query, SHARED if subjects[1:] else DEEP, parts)
        fragments = [each for each in _BETWEEN.split(enquiry.query) if terms(each)]
        if 1 < len(fragments) <= MOST_FRAGMENTS and len(subjects) <= 2:
            yield from (enquiry.hits(records, each, ASIDE) for each in fragments)


def _surroundings(enquiry: Enquiry, firsts: Queue, room: int) -> Iterator[list[Piece]]:
    """The openings, which say what a document is and who is in it. Then statements, and what is short."""
    context, records = enquiry.context, enquiry.subjects or enquiry.ranked[:1]
    for place in range(2):
        for record in records:
            if "report" not in kinds_of(context, record):
                yield enquiry.pieces(record, enquiry.passages(record)[place : place + 1])
    for name in dict.fromkeys(line.statement for line in enquiry.needs.lines):
        for record in records:
            if statement := statements_of(context, record).get(name):
                yield enquiry.pieces(record, statement.passages)
    for piece in firsts:
        section = [each for each in enquiry.passages(piece.record) if each.section == piece.passage.section]
        yield enquiry.pieces(piece.record, section if len(section) <= SHORT_SECTION else [])
    for record in enquiry.ranked[:2]:
        if sum(len(each.text) for each in enquiry.passages(record)) <= room:  # so about a quarter of it
            yield enquiry.pieces(record)


def _thread(enquiry: Enquiry, piece: Piece) -> list[Piece]:
    """A later mail may change what an earlier one said."""
    thread = enquiry.thread_of(piece.record)
    ids = Entries(enquiry.context.scope).having("thread", [thread] if thread else [])
    mails = [each for each in with_ids(enquiry.context.scope, ids)[::-1] if each.id in enquiry.records]
    mails.sort(key=lambda each: enquiry.context.kit.library.about(each).date or "")
    return [piece for each in mails[-MOST_MAILS:] for piece in enquiry.pieces(each)]


def _cited_before(enquiry: Enquiry) -> list[Piece]:
    """A follow-up may work on the figures of the last answer."""
    last = enquiry.history[-1] if enquiry.earlier and enquiry.history else None
    return enquiry.pieces_of(last.sources[:2])[:NEEDED_AGAIN] if isinstance(last, Message) else []


def _completed(enquiry: Enquiry, piece: Piece) -> list[Piece]:
    return enquiry.pieces(piece.record, with_its_rest(piece.passage, enquiry.passages(piece.record)))
