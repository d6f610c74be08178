"""Gives a sentence its verdict against some passages."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

from rag.errors import Unavailable
from rag.grounding import support
from rag.grounding.claims import claim_in
from rag.grounding.derived import with_derived
from rag.grounding.evidence import ClaimSearch, EvidencePiece, Judgement, spans_of
from rag.grounding.exact import Details, Fault
from rag.grounding.findings import Context
from rag.grounding.foreign import fetch_models, in_any_language
from rag.grounding.stated import stated_findings
from rag.grounding.wording import dropped_condition, flipped_negation, quoted_from, swapped_party
from rag.models.encoders import multilingual_entailment
from rag.models.encoders.loader import Encoders
from rag.text.language import is_english
from rag.types import Verdict

if TYPE_CHECKING:
    from rag.models.encoders.entailment import Inference

log = logging.getLogger(__name__)

NOT_CHECKED = "This sentence has not been checked."
NOT_FOUND = "The sources do not seem to say this."
LONGEST_CLAIM = 1500  # characters; the model would not read the end of a longer one
_PASS = 0.5
_SURELY_CONTRADICTED = 0.98
_SAME_SUBJECT = 0.5


class Checker:
    """Holds no state of its own, so threads may share it."""

    def __init__(self, encoders: Encoders) -> None:
        self._encoders = encoders

    def wait_until_ready(self) -> bool:
        """Downloads its model, if need be. False if the checker is off."""
        return self._encoders.checker() is not None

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
            return unchecked("The checker is off.")
        search = ClaimSearch(claim, passages, cited)
        if len(claim) > LONGEST_CLAIM:
            return unchecked("This sentence is too long to check.")
        if not search.pieces:
            return Judgement("unsupported", 0.0, "There is no source for this.")

        def in_english() -> Judgement:
            outcome = examine(claim, search, passages, context, model.infer)
            return outcome if isinstance(outcome, Judgement) else _weighed(outcome)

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

    def nearest(
        self, sentence: str, passages: Sequence[str], cited: Sequence[int] = (), reason: str = NOT_CHECKED
    ) -> Judgement:
        """By words alone, so it is quick and never a pass."""
        if (claim := claim_in(sentence)) is None:
            return Judgement("no_claim")
        search = ClaimSearch(claim, passages, cited)
        return _judgement("unchecked", None, reason, search, search.cover())


def examine(
    claim: str, search: ClaimSearch, passages: Sequence[str], context: Context, infer: support.Infer
) -> Judgement | support.Assessment:
    """The verdict if rules settle it, or else what the fitted weights must decide on."""
    details, question = Details(claim, search, passages), context.question
    stated = stated_findings(claim, search, passages, context)
    findings = with_derived(claim, search, passages, context, stated)
    for verdict in ("contradicted", "unsupported"):
        for finding in findings:
            if finding.verdict == verdict:
                return Judgement(
                    finding.verdict, 0.0, finding.reason, finding.evidence or spans_of(search.cover()), 1.0
                )
    explained = frozenset().union(*(each.explained for each in findings))
    if findings and explained >= search.stems:
        spans = tuple(dict.fromkeys(span for each in findings for span in each.evidence))
        return Judgement("supported", 1.0, None, spans, 1.0, tuple(x.working for x in findings if x.working))
    if fault := flipped_negation(claim, search) or swapped_party(claim, search):
        return _faulted(fault, search)
    # The model cannot tell that 1.2 billion is 1,200 million, so it reads the source's form.
    if (reworded := details.in_source_terms()) != claim:
        claim, search = reworded, ClaimSearch(reworded, passages, search.cited)
    quoted = quoted_from(search)
    if quoted:
        return _judgement("supported", 1.0, None, search, [quoted])
    if fault := dropped_condition(search, question):
        return _faulted(fault, search)
    unknown = details.unknown_names()
    return support.read(claim, search, passages, infer, unknown[0].text if unknown else None)


def _weighed(assessment: support.Assessment) -> Judgement:
    search, score = assessment.search, assessment.score()
    if score > _PASS:
        return _judgement("supported", score, None, search, assessment.evidence)
    held = search.held(assessment.evidence)
    opposed = assessment.contradiction > _SURELY_CONTRADICTED and assessment.signals.best_odds < 0
    if opposed and search.share(held) >= _SAME_SUBJECT:
        return _judgement(
            "contradicted", score, "The source seems to say otherwise.", search, assessment.evidence
        )
    name = assessment.unknown_name
    reason = f"The sources do not mention {name}." if name else NOT_FOUND
    return _judgement("unsupported", score, reason, search, assessment.evidence if held else [])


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
