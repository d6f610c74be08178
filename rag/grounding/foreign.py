"""Checks a claim that is not in English, or whose sources are not."""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from rag.errors import Unavailable
from rag.grounding.derived import with_derived
from rag.grounding.evidence import ClaimSearch, EvidencePiece, Judgement, spans_of
from rag.grounding.findings import Context, Finding
from rag.grounding.foreign_evidence import ForeignEvidence, Held, figures_of
from rag.grounding.mentions import Mention, Name, Quantity, mentions
from rag.grounding.stated import stated_findings
from rag.models.encoders import multilingual, multilingual_entailment
from rag.models.encoders.loader import Encoders
from rag.text.figures import heading_scale, is_foreign
from rag.text.language import asks_in_english, foreign_places, is_english, is_plainly_foreign, language_code
from rag.text.words import tokens
from rag.types import Verdict

if TYPE_CHECKING:
    from rag.models.encoders.embedder import Embedder
    from rag.models.encoders.entailment import Entailment

PARTLY_CHECKED = "Only its figures, dates and names were checked."
_OFF = "The multilingual checker is off."
_NOT_FOUND = "The sources do not seem to say this."

_PASS = 0.75  # the probability of entailment: for the claim
_ACROSS_PASS = 0.5  # the model is less sure of an English claim by a source in another language
_CLAUSE_PASS = 0.2  # and for a clause, which may lack its subject
_DOUBTFUL = 0.5  # a claim between this and a pass needs a pass for each clause
_SURE = 0.9
_DENIED = 0.5
_SHORTEST_CLAUSE = 4  # words, or pairs of Chinese characters
_MOST_CLAUSES = 5
_FRAGMENT = 3  # words
_NAME_STEM = 4  # letters that a name keeps when it is inflected
_JOINT = re.compile(
    r"(?<=[,;،؛]) |(?<=[，；])| (?=(?:and|but|because|und|aber|y|pero|porque|et|mais|ma|maar|и|но) "
    r"|و[^\W\d]{3})"
)


def in_any_language(
    encoders: Encoders,
    claim: str,
    search: ClaimSearch,
    passages: Sequence[str],
    context: Context,
    in_english: Callable[[], Judgement],
) -> Judgement:
    """`in_english` judges an English claim by English sources. No other model is loaded unless it fails."""
    if _is_foreign(claim, context.question):
        return _Check(encoders, claim, search, search.pieces, passages, context, foreign=True).judge()
    places = {at for at, text in enumerate(passages) if _is_foreign_source(text)}
    pieces = [piece for piece in search.pieces if piece.span.passage in places]
    if not pieces:
        return in_english()
    english = in_english() if len(pieces) < len(search.pieces) else None
    rests_on_english = english and places.isdisjoint(span.passage for span in english.evidence)
    if english and rests_on_english and english.verdict != "unsupported":
        return english
    other = _Check(encoders, claim, search, pieces, passages, context, foreign=False).judge()
    is_about_english = (
        rests_on_english and places.isdisjoint(search.cited) and english and english.overlap > 0.5
    )
    return english if english and is_about_english and other.verdict != "supported" else other


def fetch_models(encoders: Encoders) -> bool:
    """Waits for the downloads. False if there is still no model to read other languages."""
    with suppress(Unavailable):
        if encoders.get(multilingual_entailment.ROLE):
            with suppress(Unavailable):
                encoders.get(multilingual.ROLE)
            return True
    return False


def _is_foreign(claim: str, question: str) -> bool:
    if (english := is_english(claim)) is True:
        return False
    if question and asks_in_english(question) is False:
        return True
    if english is None:
        return is_foreign(claim) or asks_in_english(claim) is False
    # "Banco de la Nación: 5" is no reason to fetch a model.
    has_prose = any(word.islower() and len(word) > 2 for word in claim.split())
    return is_plainly_foreign(claim) or (has_prose and language_code(claim) != "en")


def _is_foreign_source(passage: str) -> bool:
    """Prose, or a table with a heading such as "in Mio. €". An address is neither."""
    return is_foreign(passage) and (bool(foreign_places([passage])) or heading_scale(passage) > 1)


class _Reading(NamedTuple):
    entailment: float
    contradiction: float
    pieces: list[EvidencePiece]


class _Check:
    def __init__(
        self,
        encoders: Encoders,
        claim: str,
        search: ClaimSearch,
        pieces: Sequence[EvidencePiece],
        passages: Sequence[str],
        context: Context,
        foreign: bool,
    ) -> None:
        self._claim, self._search, self._passages, self._context = claim, search, passages, context
        self._model, self._lacking = _model(encoders)
        embedder = _embedder(encoders) if self._model or self._lacking != _OFF else None
        self._ranks_by_meaning = embedder is not None
        self._figures = [x for x in figures_of(claim, foreign=foreign) if not getattr(x, "vague", False)]
        self._evidence = ForeignEvidence(search, pieces, passages, self._figures, embedder)
        is_fragment = len(search.words) <= _FRAGMENT
        self._asked = f"{context.question} " if is_fragment and context.question else ""
        self._ranked = self._evidence.ranked(self._asked + claim, self._figures)
        self._infer, self._pass = cache(self._inference), _PASS if foreign else _ACROSS_PASS

    def judge(self) -> Judgement:
        worked = self._computed()
        for figure in self._figures:
            if not self._evidence.holders[figure] and figure not in worked and not self._is_counted(figure):
                return self._without(figure)
        if name := self._unknown_name():
            return self._verdict("unsupported", 0.0, f"The sources do not mention {name}.", self._ranked[:1])
        if not self._model:
            return self._verdict("unchecked", None, f"{PARTLY_CHECKED} {self._lacking}", self._ranked[:1])
        prose = " ".join(each.prose for each in worked.values())
        clauses = [
            (self._claim[start:end].strip(" ,;،؛，；"), [x for x in self._figures if start <= x.start < end])
            for start, end in _clauses(self._claim)
        ]
        nearest = [self._evidence.ranked(*clause)[0] for clause in clauses]
        best = list(dict.fromkeys([self._ranked[0], *nearest]))
        whole = self._read(
            self._asked + self._claim, self._figures, best, self._ranked[:3], self._pass, prose
        )
        if whole.entailment < (_DOUBTFUL if clauses else self._pass):
            return self._failed(whole, _NOT_FOUND)
        if swap := _swapped(self._search, whole.pieces):
            reason = f"The source seems to say this of “{swap[1]}”, not “{swap[0]}”."
            return self._verdict("unsupported", 0.0, reason, whole.pieces)
        enough = _CLAUSE_PASS if whole.entailment >= _PASS else _PASS
        pieces = list(whole.pieces)
        for (clause, figures), piece in zip(clauses, nearest, strict=True):
            part = self._read(clause, figures, [piece], whole.pieces, enough, prose)
            if part.entailment < enough:
                return self._failed(part, f"The sources do not seem to say “{clause}”.")
            pieces += part.pieces
        spans = (*spans_of(pieces), *(span for each in worked.values() for span in each.evidence))
        working = tuple(each.working for each in worked.values() if each.working)
        return Judgement(
            "supported", round(whole.entailment, 3), None, tuple(dict.fromkeys(spans)), 1.0, working
        )

    def _read(
        self,
        text: str,
        figures: Sequence[Mention],
        best: list[EvidencePiece],
        more: list[EvidencePiece],
        enough: float,
        prose: str,
    ) -> _Reading:
        """From the best sentences, and failing that with more. Each premise holds the text's figures."""
        needed: list[EvidencePiece] = []
        for figure in figures:
            holders = [each.piece for each in self._evidence.holders[figure]]
            if holders and not {*best, *needed}.intersection(holders):
                needed.append(next((piece for piece in self._ranked if piece in holders), holders[0]))
        narrow = [*best, *needed]
        readings = []
        for pieces in (narrow, [*narrow, *self._evidence.before(best[0]), *more]):
            pieces = list(dict.fromkeys(pieces))
            readings.append(_Reading(*self._infer(f"{self._evidence.premise(pieces)} {prose}", text), pieces))
            if readings[-1].entailment >= enough:
                return readings[-1]
            # From more sentences the model would piece together what the nearest one denies.
            if readings[-1].contradiction > _DENIED:
                break
        return readings[0]

    def _inference(self, premise: str, text: str) -> tuple[float, float]:
        assert self._model
        (found,) = self._model.infer([(premise, text)])
        return math.exp(found.entailment), math.exp(found.contradiction)

    def _failed(self, reading: _Reading, reason: str) -> Judgement:
        if not self._ranks_by_meaning and self._search.overlap(reading.pieces) < 0.5:
            reason = f"{PARTLY_CHECKED} Without the multilingual embedder, its evidence was not found."
            return self._verdict("unchecked", None, reason, reading.pieces)
        return self._verdict("unsupported", round(reading.entailment, 3), reason, reading.pieces)

    def _computed(self) -> dict[Mention, Finding]:
        """Of the English checks only a working is taken, as they know no other language's words."""
        missing = [figure for figure in self._figures if not self._evidence.holders[figure]]
        if not missing:
            return {}
        given = self._claim, self._search, self._passages, self._context
        worked = [x for x in with_derived(*given, stated_findings(*given)) if x.verdict == "supported"]
        return {
            x: each for x in missing for each in worked if each.working and each.start <= x.start < each.end
        }

    def _is_counted(self, figure: Mention) -> bool:
        """ "three" may count things that the source lists, so it is left to the model."""
        is_bare = isinstance(figure, Quantity) and not figure.unit and figure.written * figure.scale <= 12
        return is_bare and figure.text.isalpha() and not self._rivals(figure)

    def _rivals(self, figure: Mention) -> list[Held]:
        """The nearest sentences' figures of the same kind, which the claim does not give."""
        taken = {each for holders in self._evidence.holders.values() for each in holders}
        return [
            each
            for piece in self._ranked[:2]
            for each in self._evidence.held
            if each.piece is piece
            and not (each in taken or each.is_a_section)
            and _are_alike(figure, each.mention)
            and self._evidence.is_timely(each)
        ]

    def _without(self, figure: Mention) -> Judgement:
        """It is contradicted if the claim holds with the source's figure in its place."""
        for rival in self._rivals(figure)[:2] if self._model else ():
            theirs = rival.mention.text
            mended = self._claim[: figure.start] + theirs + self._claim[figure.end :]
            if self._infer(self._evidence.premise([rival.piece]), self._asked + mended)[0] >= _SURE:
                reason = f"The source says {theirs}, not {figure.text}."
                return self._verdict("contradicted", 0.0, reason, [rival.piece])
        return self._verdict("unsupported", 0.0, f"The sources do not give {figure.text}.", self._ranked[:1])

    def _unknown_name(self) -> str | None:
        """Across languages a name may be translated ("Londres") or respelled, so only the model can tell."""
        names = [x for x in mentions(self._claim) if isinstance(x, Name) and x.start and len(x.text) > 2]
        known = {_stem(word) for text in (*self._passages, self._context.question) for word in tokens(text)}
        names = [name for name in names if any(_stem(word) not in known for word in tokens(name.text))]
        names = [name for name in names if not any(name.text in each for each in self._context.subject)]
        if not names:
            return None
        language = language_code(self._claim)
        if language != language_code(self._passages[self._ranked[0].span.passage]):
            return None
        if language in ("de", "lb"):  # Every noun has a capital, but two seldom stand side by side.
            names = [x for x in names if " " in x.text and known.isdisjoint(map(_stem, tokens(x.text)))]
        return names[0].text if names else None

    def _verdict(
        self, verdict: Verdict, score: float | None, reason: str, pieces: Sequence[EvidencePiece]
    ) -> Judgement:
        overlap = self._search.overlap(pieces)
        is_found = self._ranks_by_meaning or overlap or verdict == "contradicted"
        return Judgement(verdict, score, reason, spans_of(pieces) if is_found else (), overlap)


def _model(encoders: Encoders) -> tuple["Entailment | None", str]:
    """Or else why there is none."""
    try:
        usual = encoders.checker(download=False)
        if usual and not usual.english_only:
            return usual, ""
        return encoders.get(multilingual_entailment.ROLE, download=False), _OFF
    except Unavailable as error:
        return None, error.message


def _embedder(encoders: Encoders) -> "Embedder | None":
    with suppress(Unavailable):
        # One on a server would be sent the text that is being checked.
        if not encoders.embeds_on_a_server and not encoders.embedder().english_only:
            return encoders.embedder()
        return encoders.get(multilingual.ROLE, download=False)
    return None


def _are_alike(mine: Mention, theirs: Mention) -> bool:
    if not (isinstance(mine, Quantity) and isinstance(theirs, Quantity)):
        return type(mine) is type(theirs)
    dimensions = [each.unit and each.unit.dimension for each in (mine, theirs)]
    is_one_kind = dimensions[0] == dimensions[1] or set(dimensions) == {"time", "months"}
    return mine.is_year == theirs.is_year and not theirs.vague and is_one_kind


def _stem(word: str) -> str:
    letters = unicodedata.normalize("NFD", word)
    return "".join(filter(str.isalpha, letters))[: min(_NAME_STEM, max(len(word) - 1, 3))]


def _swapped(search: ClaimSearch, pieces: Sequence[EvidencePiece]) -> tuple[str, str] | None:
    """A word from elsewhere in the sources, in the very place of a name or party of the evidence.

    The model hardly tells "Mieter" from "Vermieter".
    """
    held = {_stem(word) for x in pieces for each in (x, x.title) if each for word in each.words}
    elsewhere = {word for piece in search.pieces for word in piece.words}
    mine = ["", *search.words]
    for before, word, after in zip(mine, mine[1:], mine[2:], strict=False):
        if len(word) < _NAME_STEM or not word.isalpha() or word not in elsewhere or _stem(word) in held:
            continue
        for piece in pieces:
            for first, other, last in zip(["", *piece.words], piece.words, piece.words[1:], strict=False):
                is_in_place = last == after and before in ("", first) and len(after) >= _NAME_STEM
                if (
                    is_in_place
                    and other not in mine
                    and len(other) >= _NAME_STEM
                    and other.title() in piece.text
                ):
                    return word.title(), other.title()
    return None


def _clauses(claim: str) -> list[tuple[int, int]]:
    """None if it has only one. An invented clause is easily lost in a long sentence."""
    cuts = [0]
    for joint in _JOINT.finditer(claim):
        sides = claim[cuts[-1] : joint.end()], claim[joint.end() :]
        if len(cuts) < _MOST_CLAUSES and min(len(tokens(side)) for side in sides) >= _SHORTEST_CLAUSE:
            cuts.append(joint.end())
    return list(zip(cuts, [*cuts[1:], len(claim)], strict=True)) if cuts[1:] else []
