"""How likely it is that the sources support a claim's words: a logistic regression on entailment."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from rag.grounding.clauses import Clause, clauses_of
from rag.grounding.evidence import ClaimSearch, EvidencePiece, with_leads
from rag.grounding.findings import Context, Finding
from rag.grounding.grammar import verb_place
from rag.grounding.parties import Parties
from rag.grounding.premises import Embed, Premises
from rag.grounding.wording import copied_share
from rag.text.words import stems_of

if TYPE_CHECKING:
    from rag.models.encoders.entailment import Inference

Infer = Callable[[str, str], "Inference"]

PASS = 0.5
_SURE = 1.0  # log-odds of entailment, from which no wider premise is tried
_MOST_PIECES = 5
_BARE = 3  # words, beside a figure
_NAME_STEM = 5  # letters


class Signals(NamedTuple):
    weakest: float  # log-odds of entailment, of the clause that has the lowest
    whole: float  # the same of the whole claim
    contradiction: float  # its log-probability, for the whole claim
    new_words: float  # the logarithm of how many the evidence lacks
    new_name: float  # whether it has a name that no source has
    from_cells: float  # undisputed figures from a table, whose rows the model is never sure of
    copied: float  # the share of it that stands, in order, in the nearest sentence


# From benchmarks/checker. The intercept includes the threshold, so PASS divides the verdicts.
INTERCEPT = 0.927
WEIGHTS = Signals(0.237, 0.110, -0.128, -0.603, -0.762, 3.095, 0.304)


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
        return probability(self.signals)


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
        self._known = explained | stems_of(" ".join(context.subject))
        clauses = clauses_of(self._claim)
        self._is_simple = len(clauses) == 1
        self.clauses = [each for each in clauses if not (findings and each.stems <= self._known)]
        searched = self.parties.by_role(self._bare)
        self.search = search.for_words(searched) if stems_of(searched) else search

    def assess(self, infer: Infer, embed: Embed | None) -> Assessment:
        """Reads each clause against its own sentences, and the claim against all of those."""
        context = self._context
        topic = " ".join([context.question, *context.before[-1:]])
        found = (span for each in self._findings for span in each.evidence)
        premises = Premises(self._claim, self.search, topic, found, embed)
        nearest = premises.ranked[0]
        narrow = premises.window(nearest)
        own = [narrow if self._is_simple else premises.for_clause(x.text, x.stems) for x in self.clauses]
        core = list(dict.fromkeys([nearest, *(x[0] for x in own), *(piece for x in own for piece in x)]))
        core = core[:_MOST_PIECES]
        wide = premises.widened(core)

        def read(clause: Clause, pieces: list[EvidencePiece]) -> Reading:
            premise = self._premise(pieces, clause)
            return Reading(clause, pieces, premise, infer(premise, clause.text))

        whole = read(Clause(0, len(self._claim), self._claim, self.search.stems), core)
        parts = [whole] if self._is_simple else list(map(read, self.clauses, own))
        held = self._known | stems_of(" ".join([context.question, whole.premise]))
        held |= self.search.held([*wide, *(piece for pieces in own for piece in pieces)])
        new_name = self._new_name(held, nearest)
        has_cells = bool(nearest.header) and any(each.evidence for each in self._findings)
        signals = Signals(
            weakest=min(each.odds for each in parts),
            whole=whole.odds,
            contradiction=whole.inference.contradiction,
            new_words=math.log1p(len(self.search.stems - held)),
            new_name=float(bool(new_name)),
            from_cells=has_cells * (1 - math.exp(whole.inference.contradiction)),
            copied=copied_share(self.search, nearest),
        )
        # A wider premise costs as much as all the rest, so it is read only where it could turn the verdict.
        for at in sorted(range(len(parts)), key=lambda at: parts[at].odds):
            if probability(signals) > PASS or not signals.weakest == parts[at].odds < _SURE:
                break
            parts[at] = max(
                parts[at],
                read(parts[at].clause, premises.widened([*own[at], nearest])),
                key=lambda each: each.odds,
            )
            signals = signals._replace(weakest=min(each.odds for each in parts))
        return Assessment(signals, with_leads(self._evidence(core)), nearest, parts, new_name)

    def new_subject(self, assessment: Assessment) -> str | None:
        """In a claim that only gives a thing's figure, a word for the thing that no source has.

        The question does not vouch for it. A synonym passes, since the model is sure of those.
        """
        is_figured = any(each.evidence and not each.working for each in self._findings)
        is_bare = self._is_simple and len(self.search.stems - self._known) <= _BARE
        if not (is_figured and is_bare) or assessment.nearest.header or assessment.signals.weakest >= _SURE:
            return None
        words = self.parties.by_role(self._bare).split()
        known = self._known.union(*(piece.stems | piece.context_stems() for piece in self.search.pieces))
        subject = words[: verb_place(words) or 0]
        return next((each.strip(",:") for each in subject if not _is_among(each, known)), None)

    def _new_name(self, held: frozenset[str], nearest: EvidencePiece) -> str | None:
        """A first word is a name only where the source has a party in its place."""
        claim = self.parties.by_role(self._bare)
        names = [each for each in self.parties.named_in(claim) if not each.islower()]
        first, *rest = claim.split() or [""]
        if verb_place([first, *rest]) == 1 and self.parties.named_in(" ".join(nearest.text.split()[:2])):
            names += [first] if first.istitle() and not first.endswith("s") else []
        known = held.union(*(piece.stems for piece in self.search.pieces))
        return next((each for each in names if not _is_among(each, known)), None)

    def _evidence(self, pieces: Sequence[EvidencePiece]) -> list[EvidencePiece]:
        """A sentence that only shares a figure's words, such as "million", adds nothing."""
        first, *others = pieces
        return self.search.fewest([first, *(x for x in others if x.stems & self.search.stems - self._known)])

    def _worded(self, piece: EvidencePiece) -> str:
        """The model cannot tell that 1,200 million is 1.2 billion, so it reads the claim's form."""
        forms = (x.prose for x in self._findings if x.evidence == (piece.span,) and x.prose and not x.working)
        return piece.prose() if piece.header else next((x for x in forms if x != piece.text), piece.text)

    def _premise(self, pieces: Iterable[EvidencePiece], clause: Clause) -> str:
        """A cell or a result is added as a sentence, since the model reads neither tables nor sums."""
        ordered = sorted(with_leads(pieces), key=lambda piece: piece.span)
        said = [self.parties.by_name(self._worded(piece), piece.span) for piece in ordered]
        said = [each + "." * each[-1:].isalnum() for each in said]  # or an item would run into the next line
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


def probability(signals: Signals) -> float:
    total = INTERCEPT + sum(weight * signal for weight, signal in zip(WEIGHTS, signals, strict=True))
    return 1 / (1 + math.exp(-total))


def _is_among(name: str, known: frozenset[str]) -> bool:
    """A source may have "European" for Europe."""
    beginnings = {stem[:_NAME_STEM] for stem in known}
    return all(stem[:_NAME_STEM] in beginnings for stem in stems_of(name))
