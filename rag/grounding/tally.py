"""The words for an answer's verdicts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from rag.text.wording import count
from rag.types import Answer, Sentence, Verdict

LABELS = {"unsupported": "Not confirmed", "contradicted": "Contradicted", "unchecked": "Not checked"}


@dataclass(frozen=True)
class Tally:
    verdict: Verdict  # the worst one
    line: str


def tally(sentences: Sequence[Sentence]) -> Tally | None:
    """None if nothing was claimed."""
    claims = [sentence for sentence in sentences if sentence.verdict != "no_claim"]
    found = Counter(sentence.verdict for sentence in claims)
    if not claims:
        return None
    if found["unchecked"] == len(claims):
        reasons = dict.fromkeys(sentence.reason for sentence in claims if sentence.reason)
        return Tally("unchecked", " ".join(["Not checked against the sources.", *reasons]))
    parts = [f"{found['supported']} of {count(len(claims), 'statement')} confirmed"]
    if found["contradicted"]:
        parts.append(f"{found['contradicted']} contradicted")
    if found["unchecked"]:
        parts.append(f"{found['unchecked']} not checked")
    worst_first: tuple[Verdict, ...] = ("contradicted", "unsupported", "unchecked", "supported")
    return Tally(next(verdict for verdict in worst_first if found[verdict]), " · ".join(parts))


def marked(sentences: Sequence[Sentence]) -> set[int]:
    """The indexes of those that get a mark. If none was checked, the line below says so for all."""
    if all(sentence.verdict in ("unchecked", "no_claim") for sentence in sentences):
        return set()
    return {index for index, sentence in enumerate(sentences) if sentence.verdict in LABELS}


def has_findings(answer: Answer) -> bool:
    doubted = any(sentence.verdict in ("unsupported", "contradicted") for sentence in answer.sentences)
    return doubted or bool(answer.review and answer.review.issues)
