"""The words for a text's verdicts, which every way in shows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from rag.grounding.marks import CODE
from rag.text.wording import count
from rag.types import Answer, Sentence, Verdict

LABELS = {"unsupported": "Not confirmed", "contradicted": "Contradicted", "unchecked": "Not checked"}
NO_STATEMENT = "Nothing was checked, since the text makes no statement."
FROM_PICTURE = "Read from a picture, and not checked against text."
QUOTED = "Quoted from your documents, not checked as an answer"
ONLY_QUOTES = "These are quotes from your documents. No language model wrote them."


@dataclass(frozen=True)
class Tally:
    verdict: Verdict | Literal["quoted"]  # the worst one
    line: str
    checked: int = 0  # statements that have a verdict


def tally(sentences: Sequence[Sentence], text: str = "") -> Tally | None:
    """None if nothing was claimed. `text` is what they are in: its blocks of code are never checked."""
    claims = [each for each in sentences if each.verdict != "no_claim" and not each.is_quote]
    quotes = sum(each.is_quote for each in sentences)
    found = Counter(sentence.verdict for sentence in claims)
    blocks = sum(bool(code[1]) for code in CODE.finditer(text))
    if not claims:
        return Tally("quoted", QUOTED) if quotes else None
    if found["unchecked"] == len(claims):
        reasons = dict.fromkeys(sentence.reason for sentence in claims if sentence.reason)
        if all(sentence.from_picture for sentence in claims):
            return Tally("unchecked", FROM_PICTURE)
        return Tally("unchecked", " ".join(["Not checked against the sources.", *reasons]))
    seen = sum(sentence.from_picture for sentence in claims)
    parts = [f"{found['supported']} of {count(len(claims) - seen, 'statement')} confirmed"]
    if found["contradicted"]:
        parts.append(f"{found['contradicted']} contradicted")
    if found["unchecked"] > seen:
        parts.append(f"{found['unchecked'] - seen} not checked")
    if seen:
        parts.append(f"{seen} read from a picture, not checked against text")
    if blocks:
        parts.append(f"{count(blocks, 'code block')} not checked")
    if quotes:
        parts.append(count(quotes, "quote"))
    worst_first: tuple[Verdict, ...] = ("contradicted", "unsupported", "unchecked", "supported")
    worst = next(verdict for verdict in worst_first if found[verdict] or (blocks and verdict == "unchecked"))
    return Tally(worst, " · ".join(parts), len(claims) - found["unchecked"])


def marked(sentences: Sequence[Sentence]) -> set[int]:
    """The indexes of those that get a mark. If none was checked, the line below says so for all."""
    if all(sentence.verdict in ("unchecked", "no_claim") for sentence in sentences):
        return set()
    return {index for index, each in enumerate(sentences) if each.verdict in LABELS and not each.is_quote}


def doubted(sentences: Sequence[Sentence]) -> list[Sentence]:
    return [sentences[index] for index in sorted(marked(sentences))]


def why(sentence: Sentence) -> list[str]:
    """Its reason, and then the working that the reason does not already give."""
    reason = sentence.reason or ""
    return [*filter(None, [reason]), *(f"Working: {x}" for x in sentence.working if x not in reason)]


def doubt_line(sentence: Sentence) -> str:
    return " ".join([f"{LABELS[sentence.verdict]}: “{sentence.text}”", *why(sentence)])


def verdict_lines(sentences: Sequence[Sentence], text: str = "") -> list[str]:
    """As plain text: the tally, and then each statement that is not confirmed, with why."""
    counted = tally(sentences, text)
    return [counted.line, *map(doubt_line, doubted(sentences))] if counted else []


def has_findings(answer: Answer) -> bool:
    is_doubted = any(sentence.verdict in ("unsupported", "contradicted") for sentence in answer.sentences)
    return is_doubted or bool(answer.review and answer.review.issues)
