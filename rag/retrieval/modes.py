"""The search modes: what is done around the ranking of passages."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, groupby, islice, zip_longest

import numpy as np

from rag.models.encoders.embedder import Embedder
from rag.reading.blocks import SECTION_SEPARATOR
from rag.retrieval.links import Link, Links
from rag.retrieval.merging import Hit, joined
from rag.retrieval.provisions import asks_only_for_parts
from rag.retrieval.queries import Queries
from rag.retrieval.ranking import CERTAIN, Parts, Ranker, Ranking
from rag.text.keywords import query_terms, terms
from rag.types import SearchMode
from storage.database import batches
from storage.passages import PassageRecord, Vector

MOST_PARTS = 60

FOLLOWED = 2  # the best passages, whose links are followed
MOST_LINKS = {"mix": 3, "local": 5}
WEAK = 0.45  # of the best score: in `mix`, only such a passage gives its place to a link
OVERVIEWED = 30  # documents
TITLE_WEIGHT, SAME_DOCUMENT_COST = 0.3, 0.15  # against a cosine

ONLY_THE_BEGINNING = "That part is long, so only its beginning was read. Ask for a summary of it."

_DENSE_ONLY = Parts(keywords=False, naming=False, headings=False, rerank=False, tidy=False)
_BROAD = re.compile(
    r"\b(?:themes?|topics?|patterns?|trends?)\b.{0,300}\b(?:across|throughout|in) (?:all )?(?:of )?"
    r"(?:the|these|my|our|all) (?:documents|files|reports|papers)\b"
    r"|\b(?:common|recurring|overall) (?:themes|topics)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class OutlinePart:
    title: str
    summary: PassageRecord
    centre: np.ndarray | None  # the unit mean of its passages' vectors; None until they are embedded


def parts_of(stored: Iterable[tuple[PassageRecord, Vector | None]]) -> list[OutlinePart]:
    """By its outermost headings that divide it. Without such headings, in equal stretches."""
    pairs = list(stored)
    passages = [passage for passage, _ in pairs]
    vectors = {passage.id: vector for passage, vector in pairs if vector}
    runs: list[Sequence[PassageRecord]] = []
    for depth in (1, 2, 3):
        runs = [list(run) for _, run in groupby(passages, key=lambda each: _title(each, depth))]
        if len(runs) > 1:
            break
    if not 1 < len(runs) <= MOST_PARTS:
        runs = list(batches(passages, max(3, math.ceil(len(passages) / MOST_PARTS))))
    return [_part(_title(run[0], depth), run, vectors) for run in runs]


def _title(passage: PassageRecord, depth: int) -> str:
    return SECTION_SEPARATOR.join(passage.section.split(SECTION_SEPARATOR)[:depth])


def _part(title: str, run: Sequence[PassageRecord], vectors: Mapping[int, Vector]) -> OutlinePart:
    if len({len(vectors[p.id].data) if p.id in vectors else 0 for p in run}) > 1 or run[0].id not in vectors:
        return OutlinePart(title, run[0], None)
    matrix = np.array([np.frombuffer(vectors[passage.id].data, "<f4") for passage in run])
    centre = matrix.mean(axis=0)
    return OutlinePart(
        title, run[int(np.argmax(matrix @ centre))], centre / max(np.linalg.norm(centre), 1e-12)
    )


@dataclass(frozen=True)
class FindRequest:
    question: str
    plans: tuple[Queries, ...]  # one for each part of the question
    size: int
    room: int  # characters
    mode: SearchMode
    parts: Parts


@dataclass(frozen=True)
class FindResult:
    ranking: Ranking
    mode: SearchMode  # the one that `mix` chose
    further: list[Hit] = field(default_factory=list)  # linked passages that got none of the places
    reasons: dict[tuple[int, int], str] = field(default_factory=dict)  # by a linked passage's id and start
    asked_for: int = 0  # how many of the first hits are clauses that the question gives by number
    notices: tuple[str, ...] = ()


class Finder:
    def __init__(
        self, ranker: Ranker, links: Links, embedder: Embedder, outline: Callable[[int], list[OutlinePart]]
    ) -> None:
        self._ranker = ranker
        self._links = links
        self._embedder = embedder
        self._outline = outline

    def find(self, request: FindRequest, contents: Iterable[int]) -> FindResult:
        if request.mode == "naive":
            return FindResult(
                self._ranker.rank(request.plans[0], request.size, request.room, _DENSE_ONLY), "naive"
            )
        if request.mode == "global" or (request.mode == "mix" and _BROAD.search(request.question)):
            return FindResult(self._overview(request, contents), "global")
        ranking = self._ranked(request)
        return FindResult(ranking, "hybrid") if request.mode == "hybrid" else self._linked(request, ranking)

    def _ranked(self, request: FindRequest) -> Ranking:
        """The parts of a question take turns at the places."""
        parts = replace(request.parts, strength=True) if request.plans[1:] else request.parts
        each = [self._ranker.rank(plan, request.size, request.room, parts) for plan in request.plans]
        if len(each) == 1:
            return each[0]
        useful = [ranking for ranking in each if ranking.relevant] or each
        hits: list[Hit] = []
        for hit in filter(None, chain(*zip_longest(*(ranking.hits for ranking in useful)))):
            if not _is_held(hit[0], hits):
                hits.append(hit)
        stages = {key: stage for ranking in reversed(each) for key, stage in ranking.stages.items()}
        strength = max(ranking.strength for ranking in each)
        logit = min((ranking.best_logit for ranking in each if ranking.best_logit is not None), default=None)
        return replace(
            useful[0], hits=hits[: request.size], strength=strength, stages=stages, best_logit=logit
        )

    def _linked(self, request: FindRequest, ranking: Ranking) -> FindResult:
        size, reasons = request.size, {}
        best = ranking.hits[0][1] if ranking.hits else 1.0

        def placed(link: Link, pieces: Sequence[PassageRecord], score: float) -> list[Hit]:
            hits = joined([(piece, score) for piece in pieces], len(pieces), 2**31)
            reasons.update({(passage.id, passage.start): link.reason for passage, _ in hits})
            return hits

        clauses = list(self._links.asked_for(request.question, [each.content_id for each, _ in ranking.hits]))
        asked = [hit for link in clauses for hit in placed(link, link.pieces, best)]
        is_all = bool(asked) and asks_only_for_parts(request.question)
        is_cut = len(asked) > size or not all(link.is_whole for link in clauses)
        # The answer to a question about a long part may lie beyond the beginning that is brought.
        first = ranking.hits[:FOLLOWED] if is_cut and not is_all else []
        asked = [*first, *(hit for hit in asked if not _is_held(hit[0], first))]
        hits = [*asked, *(hit for hit in ranking.hits if not _is_held(hit[0], asked))][:size]
        linked: list[Hit] = []
        left = MOST_LINKS[request.mode]
        for link in self._links_from(hits, request):
            pieces = [piece for piece in link.pieces if not _is_held(piece, [*hits, *linked])]
            linked += placed(link, pieces, 0.0)
            for hit in hits[1:]:
                if any(_is_held(piece, [hit]) for piece in link.pieces):
                    reasons.setdefault((hit[0].id, hit[0].start), link.reason)
            if not (left := left - bool(pieces)):
                break
        keep = len(hits)
        while keep + len(linked) > size and keep > max(size // 2, len(asked), 1):
            last, score = hits[keep - 1]
            if (last.id, last.start) in reasons or (request.mode == "mix" and score >= WEAK * best):
                break
            keep -= 1
        ordered = [*hits[:keep], *linked, *hits[keep:]]
        return FindResult(
            replace(ranking, hits=ordered[:size], strength=CERTAIN if asked else ranking.strength),
            "local" if reasons or request.mode == "local" else "hybrid",
            ordered[size:],
            reasons,
            len(asked) if is_all else 0,
            (ONLY_THE_BEGINNING,) if is_cut and is_all else (),
        )

    def _links_from(self, hits: Sequence[Hit], request: FindRequest) -> Iterator[Link]:
        for passage, _ in hits[:FOLLOWED]:
            yield from self._links.referred_to(passage)
            yield from islice(self._links.defining(passage, request.question), 2)
        for passage, _ in hits[:FOLLOWED] if request.mode == "local" else ():
            yield from self._links.sharing_names(passage)

    def _overview(self, request: FindRequest, contents: Iterable[int]) -> Ranking:
        """The most typical passage of the parts that fit best, spread over the documents."""
        plan = request.plans[0]
        ranking = self._ranker.rank(plan, 3 * OVERVIEWED, 0, replace(request.parts, rerank=False, tidy=False))
        likely = [*(each.content_id for each, _ in ranking.hits), *islice(contents, OVERVIEWED)]
        likely = list(dict.fromkeys(likely))[:OVERVIEWED]
        wanted, vector = set(query_terms(plan.whole)), self._embedder.embed_queries([plan.whole])[0]
        knows_language = ranking.english or not self._embedder.english_only

        def fit(part: OutlinePart) -> float:
            title = set(terms(part.title))
            score = TITLE_WEIGHT * len(title & wanted) / max(len(title), 1)
            if knows_language and part.centre is not None and len(part.centre) == len(vector):
                return score + float(part.centre @ vector)
            return score + len(wanted.intersection(terms(part.summary.text))) / max(len(wanted), 1)

        hits: list[Hit] = []
        for content in likely:
            parts = sorted(
                ((part.summary, fit(part)) for part in self._outline(content)), key=lambda hit: -hit[1]
            )
            hits += [
                (passage, score - SAME_DOCUMENT_COST * place) for place, (passage, score) in enumerate(parts)
            ]
        hits.sort(key=lambda hit: -hit[1])
        strength = CERTAIN if _BROAD.search(request.question) else ranking.strength
        return Ranking(hits[: request.size], strength, ranking.english)


def _is_held(passage: PassageRecord, hits: Sequence[Hit]) -> bool:
    """Most of it is in one of the hits."""
    return any(
        held.content_id == passage.content_id
        and min(held.end, passage.end) - max(held.start, passage.start) > 0.7 * (passage.end - passage.start)
        for held, _ in hits
    )
