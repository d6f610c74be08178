"""Gives a sentence its verdict against some passages."""

import logging
import math
import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from rag.errors import Unavailable
from rag.grounding.actors import Actors
from rag.grounding.claims import claim_in
from rag.grounding.derived import with_derived
from rag.grounding.evidence import ClaimSearch, EvidencePiece, Judgement, spans_of, with_leads
from rag.grounding.findings import Context, Finding
from rag.grounding.foreign import fetch_models, in_any_language
from rag.grounding.premises import Embed
from rag.grounding.stated import stated_findings
from rag.grounding.support import PASS, Assessment, Infer, Prose
from rag.grounding.wording import (
    Fault,
    dropped_condition,
    flipped_negation,
    other_rows_cell,
    quoted_from,
)
from rag.models.encoders import multilingual_entailment
from rag.models.encoders.loader import Encoders
from rag.text.language import is_english
from rag.types import Verdict

if TYPE_CHECKING:
    from rag.models.encoders.entailment import Inference
    from rag.models.encoders.reader import Reader

log = logging.getLogger(__name__)

CHECKER_OFF = "The checker is off."
NOT_CHECKED = "This sentence has not been checked."
NOT_FOUND = "The sources do not seem to say this."
LONGEST_CLAIM = 1500  # characters; the model would not read the end of a longer one
_FIGURE_LIKE = re.compile(r"\b\d{1,3}[A-Z]\b")
_DISPUTED, _LIKELY = 0.3, 0.5
_SURELY_CONTRADICTED = 0.98
_NEAR_COPY = 0.7
_HEADING = 2  # words, of a premise that states nothing


class Checker:
    """Holds no state of its own, so threads may share it."""

    def __init__(self, encoders: Encoders) -> None:
        self._encoders = encoders

    def wait_until_ready(self) -> bool:
        """Downloads its models, if need be. False if the checker is off."""
        if self._encoders.checker() is None:
            return False
        self._encoders.reader()
        return True

    def wait_for_other_languages(self) -> bool:
        """Downloads the models that read them. False if they cannot be had."""
        return fetch_models(self._encoders)

    def check(
        self,
        sentence: str,
        passages: Sequence[str],
        cited: Sequence[int] = (),
        context: Context | None = None,
    ) -> Judgement:
        """`cited` are the passages to prefer as evidence."""
        context = context or Context()
        if (claim := claim_in(sentence)) is None:
            return Judgement("no_claim")

        def unchecked(reason: str) -> Judgement:
            return self.nearest(sentence, passages, cited, reason)

        try:
            model = self._encoders.checker(download=False)
        except Unavailable as error:
            return unchecked(error.message)
        if model is None:
            return unchecked(CHECKER_OFF)
        search = ClaimSearch(claim, passages, cited)
        if len(claim) > LONGEST_CLAIM:
            return unchecked("This sentence is too long to check.")
        if not search.pieces:
            return Judgement("unsupported", 0.0, "There is no source for this.")

        def infer(premise: str, hypothesis: str) -> "Inference":
            return model.infer([(premise, hypothesis)])[0]

        def in_english() -> Judgement:
            return _examine(
                claim, search, passages, context, _Models(cache(infer), self._embed(), self._reader)
            )

        try:
            return in_any_language(self._encoders, claim, search, passages, context, in_english)
        except Exception:  # The runtime raises bare Exceptions, and the answer must still arrive.
            log.exception("The checker failed")
            return unchecked("The checker failed on this sentence.")

    def infer(self, premise: str, claim: str) -> "Inference | None":
        """The model's own opinion, if there is a model that reads both."""
        try:
            model = self._encoders.checker(download=False)
            if model and model.english_only and False in (is_english(premise), is_english(claim)):
                model = self._encoders.get(multilingual_entailment.ROLE, download=False)
        except Unavailable:
            return None
        return model.infer([(premise, claim)])[0] if model else None

    def _reader(self) -> "Reader | None":
        """An answer does not wait for its download, whose state the page shows."""
        try:
            return self._encoders.reader(download=False)
        except Unavailable:
            return None

    def _embed(self) -> Embed | None:
        """One on a server would be sent the text that is being checked."""
        return None if self._encoders.embeds_on_a_server else self._encoders.embedder().embed_queries

    def nearest(
        self, sentence: str, passages: Sequence[str], cited: Sequence[int] = (), reason: str = NOT_CHECKED
    ) -> Judgement:
        """By words alone, so it is quick and never a pass."""
        if (claim := claim_in(sentence)) is None:
            return Judgement("no_claim")
        search = ClaimSearch(claim, passages, cited)
        return _judgement("unchecked", None, reason, search, search.cover())


class _Models(NamedTuple):
    infer: Infer
    embed: Embed | None
    reader: Callable[[], "Reader | None"]


def _examine(
    claim: str, search: ClaimSearch, passages: Sequence[str], context: Context, models: _Models
) -> Judgement:
    """Figures first, and then the words that they leave unexplained."""
    figured = _without_named_figures(claim, context.subject)
    stated = stated_findings(figured, search, passages, context)
    findings = with_derived(figured, search, passages, context, stated)
    for verdict in ("contradicted", "unsupported"):
        if failed := next((each for each in findings if each.verdict == verdict), None):
            evidence = failed.evidence or spans_of(search.cover())
            return Judgement(failed.verdict, 0.0, failed.reason, evidence, 1.0, _workings([failed]))
    prose = Prose(claim, search, passages, context, findings)
    words = _of_words(claim, prose, context, models) if prose.clauses else Judgement("supported", 1.0)
    if words.verdict != "supported":
        return words
    figures = [span for each in findings for span in each.evidence]
    spans = [*words.evidence, *(x for x in figures if not any(map(x.overlaps, words.evidence)))]
    return Judgement("supported", words.score, None, tuple(dict.fromkeys(spans)), 1.0, _workings(findings))


def _without_named_figures(claim: str, subject: Sequence[str]) -> str:
    """A firm called 4K is no amount. The length stays."""
    for name in _FIGURE_LIKE.findall(" ".join(subject)):
        claim = re.sub(rf"(?<![\w$€£.]){name}\b", " " * len(name), claim)
    return claim


def _of_words(claim: str, prose: Prose, context: Context, models: _Models) -> Judgement:
    search = prose.search
    if quoted := quoted_from(search):
        return _judgement("supported", 1.0, None, search, with_leads([quoted]))
    if fault := dropped_condition(search, context.question) or other_rows_cell(search):
        return _faulted(fault, search)
    assessment = prose.assess(models.infer, models.embed)
    score, nearest = assessment.score(), assessment.nearest
    doubt, is_copy = math.exp(assessment.signals.contradiction), assessment.signals.copied >= _NEAR_COPY
    if doubt > _LIKELY and (fault := flipped_negation(claim, search)):
        return _faulted(fault, search)
    if mixup := Actors(prose.parties, search, models.infer, models.reader).mixup(assessment.readings):
        verdict: Verdict = "contradicted" if mixup.is_sure else "unsupported"
        return _judgement(verdict, 0.0, mixup.reason, search, [mixup.evidence])
    # The weights make allowance for a row's lack of a verb, which must not outweigh its saying otherwise.
    is_disputed = bool(nearest.header) and doubt > _DISPUTED and assessment.signals.weakest < 0
    is_heading = all(len(each.premise.split()) <= _HEADING for each in assessment.readings)
    is_unrelated = assessment.signals.weakest < 0 and (is_heading or not search.held(assessment.evidence))
    if (
        (is_copy and assessment.new_name) or is_disputed or is_unrelated
    ):  # What agrees then counts for nothing.
        score /= 2
    if score > PASS and (thing := prose.new_subject(assessment)):
        reason = f"The sources do not mention “{thing}”."
        return _judgement("unsupported", score / 2, reason, search, assessment.evidence)
    if score > PASS:
        return _judgement("supported", score, None, search, assessment.evidence)
    if doubt > _SURELY_CONTRADICTED and is_copy and not assessment.new_name:
        return _judgement("contradicted", score, "The source seems to say otherwise.", search, [nearest])
    evidence = assessment.evidence if search.held(assessment.evidence) else []
    return _judgement("unsupported", score, _why_not(assessment), search, evidence)


def _why_not(assessment: Assessment) -> str:
    if assessment.new_name:
        return f"The sources do not mention {assessment.new_name}."
    doubted = [each.clause for each in assessment.readings if each.odds < 0]
    if len(doubted) == 1 < len(assessment.readings):
        return f"The sources do not seem to say “{doubted[0].text.rstrip('.')}”."
    return NOT_FOUND


def _workings(findings: Sequence[Finding]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(each.working for each in findings if each.working))


def _faulted(fault: Fault, search: ClaimSearch) -> Judgement:
    if fault.against:
        return _judgement("contradicted", 0.0, fault.reason, search, [fault.against])
    return _judgement("unsupported", 0.0, fault.reason, search, search.cover())


def _judgement(
    verdict: Verdict,
    score: float | None,
    reason: str | None,
    search: ClaimSearch,
    evidence: list[EvidencePiece],
) -> Judgement:
    score = None if score is None else round(score, 3)
    return Judgement(verdict, score, reason, spans_of(evidence), search.overlap(evidence))
