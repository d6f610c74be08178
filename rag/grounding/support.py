"""How likely it is that the sources support a claim's words: a logistic regression on entailment."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from rag.grounding.clauses import Clause, clauses_of, items_of
from rag.grounding.evidence import ClaimSearch, EvidencePiece
from rag.grounding.findings import Context, Finding
from rag.grounding.parties import Parties
from rag.grounding.premises import Embed, Premises
from rag.text.words import content_stems, tokens

if TYPE_CHECKING:
    from rag.models.encoders.entailment import Inference

Infer = Callable[[str, str], "Inference"]

_SURE = 2.0  # log-odds of entailment, from which no wider premise is tried
_MOST_PIECES = 5


class Signals(NamedTuple):
    odds: float  # log-odds of entailment: of the whole claim, or of its weakest clause if those are higher
    clause_odds: float  # their mean over the clauses
    contradiction: float  # its log-probability, from the nearest sentence
    new_item: float  # the doubt that is left, if a member of a list shares no word with the evidence
    clauses: float  # the logarithm of their number
    from_table: float  # a row has no verb, so the model is never sure of one
    new_name: float


# From benchmarks/fit_checker.py. The intercept includes the threshold, so 0.5 divides the verdicts.
INTERCEPT = 0.478
WEIGHTS = Signals(0.22, 0.041, -0.167, -0.883, -0.818, 1.286, -0.593)


class Reading(NamedTuple):
    """Of one clause."""

    clause: Clause
    pieces: list[EvidencePiece]
    premise: str
    inference: "Inference"

    @property
    def odds(self) -> float:
        return log_odds(self.inference)


@dataclass(frozen=True)
class Assessment:
    signals: Signals
    evidence: list[EvidencePiece]
    nearest: EvidencePiece
    readings: list[Reading]
    new_name: str | None

    def score(self) -> float:
        total = INTERCEPT + sum(weight * signal for weight, signal in zip(WEIGHTS, self.signals, strict=True))
        return 1 / (1 + math.exp(-total))


class Prose:
    """The words of one claim that its figures' findings leave to the model."""

    def __init__(
        self,
        claim: str,
        search: ClaimSearch,
        passages: Sequence[str],
        context: Context,
        findings: Sequence[Finding],
    ) -> None:
        self._context, self._findings = context, findings
        self.parties = Parties(claim, context.roles, passages)
        self._claim = self._bare = claim
        for words in context.subject:
            self._bare = self._bare.replace(words, " ")
            # No passage of the Acme lease calls it that.
            if " " in words and (noun := words.split()[-1]).islower():
                self._claim = self._claim.replace(words, "the " * words.lower().startswith("the ") + noun)
        explained = frozenset().union(*(each.explained for each in findings))
        self._known = explained | _stems(" ".join(context.subject))
        clauses = clauses_of(self._claim)
        self._is_simple = len(clauses) == 1
        self.clauses = [each for each in clauses if not (findings and each.stems <= self._known)]
        searched = self._bare if context.subject else f"{claim} {self.parties.roles}"
        self.search = search.for_words(searched) if _stems(searched) else search

    def assess(self, infer: Infer, embed: Embed | None) -> Assessment:
        """Reads the claim against ever wider premises, and each clause against its own."""
        context, infer = self._context, cache(infer)
        topic = " ".join([context.question, *context.before[-1:]])
        found = (span for each in self._findings for span in each.evidence)
        premises = Premises(self._claim, self.search, topic, found, embed)
        nearest = premises.ranked[0]
        narrow = premises.window(nearest)
        own = [narrow if self._is_simple else premises.for_clause(x.text, x.stems) for x in self.clauses]
        core = list(dict.fromkeys([nearest, *(x[0] for x in own), *(piece for x in own for piece in x)]))
        core = core[:_MOST_PIECES]
        wide = premises.widened(core)

        def read(clause: Clause, enough: float, *choices: list[EvidencePiece]) -> list[Reading]:
            readings = list[Reading]()
            for pieces in choices:
                if not readings or readings[-1].odds < enough:
                    premise = self._premise(pieces, clause)
                    readings.append(Reading(clause, pieces, premise, infer(premise, clause.text)))
            return readings

        wholes = read(Clause(0, len(self._claim), self._claim, self.search.stems), _SURE, narrow, core, wide)
        whole = _best(wholes)
        parts = [whole]
        if not self._is_simple:
            parts = [_best(read(x, 0, pieces, wide)) for x, pieces in zip(self.clauses, own, strict=True)]
        held = self._known | self.search.held([*wide, *(piece for pieces in own for piece in pieces)])
        held |= _stems(" ".join([context.question, self.parties.roles, self._premise(core, whole.clause)]))
        has_new_item = any(item.isdisjoint(held) for item in items_of(self._bare))
        new_name = next((x for x in self.parties.named_in(self._bare) if _stems(x).isdisjoint(held)), None)
        signals = Signals(
            odds=max(whole.odds, min(each.odds for each in parts)),
            clause_odds=sum(each.odds for each in parts) / len(parts),
            contradiction=wholes[0].inference.contradiction,
            new_item=has_new_item * (1 - math.exp(whole.inference.entailment)),
            clauses=math.log(len(parts)),
            from_table=float(bool(nearest.header)),
            new_name=float(bool(new_name)),
        )
        evidence = self.search.fewest([nearest, *core, *narrow])
        return Assessment(signals, evidence, nearest, parts, new_name)

    def _worded(self, piece: EvidencePiece) -> str:
        """The model cannot tell that 1,200 million is 1.2 billion, so it reads the claim's form."""
        forms = (x.prose for x in self._findings if x.evidence == (piece.span,) and x.prose and not x.working)
        return piece.prose() if piece.header else next((x for x in forms if x != piece.text), piece.text)

    def _premise(self, pieces: Iterable[EvidencePiece], clause: Clause) -> str:
        """A cell or a result is added as a sentence, since the model reads neither tables nor sums."""
        ordered = sorted(set(pieces), key=lambda piece: piece.span)
        said = [self.parties.by_name(self._worded(piece), piece.span.passage) for piece in ordered]
        rows = [piece.span for piece in self.search.pieces if piece.header]
        told = (
            each.prose
            for each in self._findings
            if each.start < clause.end and clause.start < each.end
            if each.working or any(span.overlaps(row) for span in each.evidence for row in rows)
        )
        return " ".join([*said, *dict.fromkeys(told)]).strip()


def log_odds(inference: "Inference") -> float:
    return inference.entailment - math.log(math.exp(inference.neutral) + math.exp(inference.contradiction))


def _best(readings: Iterable[Reading]) -> Reading:
    return max(readings, key=lambda each: each.odds)


def _stems(text: str) -> frozenset[str]:
    return frozenset(content_stems(tokens(text)))
