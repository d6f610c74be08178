"""Who wrote a line of a mail, and whether a later one changes what it said."""

import math
import re
from collections.abc import Callable, Sequence
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING, NamedTuple

from rag.grounding.evidence import ClaimSearch, EvidencePiece, Span
from rag.grounding.mentions import Date, Quantity, mentions
from rag.text.words import content_stems, tokens

if TYPE_CHECKING:
    from rag.models.encoders.entailment import Inference

_SENDER = re.compile(r"^From:? ([^<\n|]{2,60})", re.MULTILINE)
_RECIPIENT = re.compile(r"^To:? ([^<\n|,;]{2,60})(?:<[^>\n]{1,100}>)?$", re.MULTILINE)
_DATE = re.compile(r"^Date: ([^\n]{6,60})$", re.MULTILINE)
_QUOTED = re.compile(r"(?:> ?)*+")
_WROTE = re.compile(r"(?:On|Am|Le|El) [^\n]{6,200}(?:wrote|schrieb|a écrit|escribió)[^\n]{0,120}:$")
_WRITER = re.compile(r"(?<!\w)(?![AP]M\b)[A-ZÀ-Þ][^\W\d]{1,30}(?:[ '’-][A-ZÀ-Þ][^\W\d]{1,30}){0,3}")
_ORIGINAL = re.compile(r"-{2,20} ?(?:Original|Forwarded) [Mm]essage")
_CHANGE = re.compile(
    r"\b(?:postponed?|delayed|moved|rescheduled|changed?|cancell?ed|called off|instead|now|no longer"
    r"|after all|correction|corrected|actually|revised|updated?|raised|lowered|reduced|increased"
    r"|brought forward|pushed|make (?:it|that))\b",
    re.IGNORECASE,
)
_POINTS_BACK = re.compile(r"\b(?:it|that|instead)\b", re.IGNORECASE)
# What was once said stays true of that time.
_HISTORY = re.compile(
    r"\b(?:original(?:ly)?|initial(?:ly)?|first|earlier|previous(?:ly)?|had|said|wrote|asked|proposed"
    r"|suggested|(?:was|were) (?:planned|scheduled|due|going|to))\b",
    re.IGNORECASE,
)
_LIKELY, _SURE = 0.5, 0.9
_MOST_READ = 3  # later sentences


class Voice(NamedTuple):
    writer: str | None
    reader: str | None
    depth: int  # of quotation


def voice_at(passage: str, position: int) -> Voice:
    """A quoted line is its own writer's, and was written to whoever quotes it."""
    sender, recipient = (
        x[1].strip() if (x := each.search(passage)) else None for each in (_SENDER, _RECIPIENT)
    )
    writers, unmarked, depth, has_head = {0: sender}, 0, 0, False
    for line in (passage[:position] + passage[position:].partition("\n")[0]).split("\n"):
        marks = "".join(_QUOTED.findall(line)[:1])
        text = line[len(marks) :].strip()
        if (head := _SENDER.match(text)) and has_head and not marks:  # a copy below, without marks
            unmarked += 1
        depth = marks.count(">") + unmarked
        if head:
            writers[depth], has_head = head[1].strip(), True
        elif _WROTE.match(text):
            names = _WRITER.findall(re.split(r"\d", text.partition("<")[0])[-1])
            writers[depth + 1] = names[-1] if names else None
        has_head = has_head or bool(_ORIGINAL.match(text))
    return Voice(writers.get(depth), writers.get(depth - 1) if depth else recipient, depth)


def sent_at(passage: str) -> float | None:
    try:
        sent = parsedate_to_datetime(found[1]) if (found := _DATE.search(passage)) else None
    except ValueError:
        return None
    return sent.replace(tzinfo=sent.tzinfo or UTC).timestamp() if sent else None


def later_change(
    claim: str,
    evidence: Sequence[Span],
    passages: Sequence[str],
    times: Sequence[float],
    infer: Callable[[str, str], "Inference | None"],
) -> EvidencePiece | None:
    """The sentence of a thread that takes back what the evidence says. `times` has one for each passage."""

    def age(span: Span) -> tuple[float, int]:
        return times[span.passage], -voice_at(passages[span.passage], span.start).depth

    if _HISTORY.search(claim):
        return None
    search = ClaimSearch(claim, passages)
    # An older line may be quoted in the newest mail of all.
    said = [x for x in search.pieces if any(map(x.span.overlaps, evidence))]
    figures = _figures(claim)
    said = [x for x in said if figures & _figures(x.text)] or said
    if not said:
        return None
    newest = max(age(each.span) for each in said)
    topic = set(content_stems(tokens(claim))).union(*(each.stems for each in said))
    kinds = {kind for kind, _ in figures}

    def may_change(piece: EvidencePiece) -> bool:
        own, has_cue = _figures(piece.text), bool(_CHANGE.search(piece.text))
        shared = sum(map(str.isalpha, piece.stems & topic))
        is_on_it = shared >= (1 if has_cue else 2) or (has_cue and bool(_POINTS_BACK.search(piece.text)))
        differs = any(kind in kinds for kind, _ in own - figures)
        return (
            is_on_it
            and (differs or (has_cue and not own))
            and not (piece.is_context or _DATE.match(piece.text))
        )

    later = [x for x in search.ranked() if may_change(x) and age(x.span) > newest and not age(x.span)[1]]
    for piece in later[:_MOST_READ]:
        least = _LIKELY if _CHANGE.search(piece.text) and _figures(piece.text) else _SURE
        if (found := infer(piece.text, claim)) and math.exp(found.contradiction) >= least:
            return piece
    return None


def _figures(text: str) -> set[tuple[type, str]]:
    return {(type(x), x.text.lower()) for x in mentions(text) if isinstance(x, Date | Quantity)}
