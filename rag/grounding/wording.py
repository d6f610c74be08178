"""Checks of a sentence that follows the source's wording: quotation, negation, rows and conditions."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher

from rag.grounding.evidence import ClaimSearch, EvidencePiece, is_named
from rag.text.language import word_set
from rag.text.words import content_stems, stems, tokens

NEGATIONS = word_set("not no never neither none nobody nothing without")
_NEGATION_STEMS = frozenset(stems([*NEGATIONS]))
_NEGATIVE_VERBS = frozenset(
    stems(
        tokens("prohibit forbid forbidden fail refuse unable lack deny barred banned prevent exclude avoid")
    )
)
_NOT_NEGATING = re.compile(
    r"\bnot (?:only|just|limited to)\b|\bor not\b|\bwithout limitation\b|\bno\.? ?(?=\d)|\bno matter\b", re.I
)
_CLAUSE_END = re.compile(r"[;:(]|,(?!\d)|\b(?:but|because|although|while)\b")
_CONDITION = re.compile(
    r"\b(?:only )?(?:if|unless|provided that|except|as long as|on condition)\b[^,;.]*", re.I
)
_DOUBTS = frozenset(
    stems(
        tokens(
            "if unless provided except only until when where whether subject nor false untrue myth wrong "
            "mistaken claim allege rumour rumor believe doubt dispute deny may might could would few"
        )
    )
)
_TAKING_BACK = _DOUBTS | _NEGATIVE_VERBS | _NEGATION_STEMS
_SAME_WORDS = 0.8
_SAME_ORDER = 0.7
# A negation reaches past these to the word that it bears on.
_LIGHT = frozenset(stems(tokens("allow permit able entitled any yet ever longer always currently actually")))


@dataclass(frozen=True)
class Fault:
    reason: str
    against: EvidencePiece | None = None  # the sentence that plainly says otherwise


def quoted_from(search: ClaimSearch) -> EvidencePiece | None:
    """A sentence that is the claim, or holds it and nothing that could take it back."""
    for piece in search.ranked():
        rest = _beyond(search.words, piece)
        if rest is not None and _TAKING_BACK.isdisjoint(
            stems(rest + (piece.lead.words if piece.lead else []))
        ):
            return piece
    return None


def dropped_condition(search: ClaimSearch, question: str) -> Fault | None:
    """For a clipped quotation. A condition that the question states need not be repeated."""
    piece = next((piece for piece in search.ranked() if _beyond(search.words, piece)), None)
    for condition in _CONDITION.finditer(piece.text if piece else ""):
        words = set(content_stems(tokens(condition[0]))) - _DOUBTS
        if len(words & (search.stems | set(stems(tokens(question))))) < len(words) / 2:
            return Fault(f"The source adds a condition: “{condition[0].strip()}”.")
    return None


def flipped_negation(claim: str, search: ClaimSearch) -> Fault | None:
    wanted = search.stems - _NEGATION_STEMS
    shares = {piece: len(search.held([piece]) & wanted) / max(len(wanted), 1) for piece in search.ranked()}
    best = max(shares.values(), default=0)
    if best < _SAME_WORDS:
        return None
    fault = None
    for piece in (piece for piece, share in shares.items() if share == best):
        shared = wanted & piece.stems
        mine, theirs = _negations(claim, shared), _negations(piece.text, shared)
        # A row's "No" bears on a column, and other wording may negate in other ways. The model reads those.
        if mine == theirs or piece.header or copied_share(search, piece) < _SAME_ORDER:
            return None
        reason = "The source denies this." if theirs > mine else "The source says this without the negation."
        fault = fault or Fault(reason, piece)
    return fault


def other_rows_cell(search: ClaimSearch) -> Fault | None:
    """The claim names one row of a table, and gives it the words that another has in the same column."""
    rows = [piece for piece in search.pieces if piece.header]
    named = [row for row in rows if is_named(row, search)]
    if len(named) != 1 or not search.stems.isdisjoint(_NEGATION_STEMS) or named[0] not in search.ranked()[:3]:
        return None
    (row,) = named
    unexplained = search.stems - search.held([row])
    for other in (each for each in rows if each.header is row.header):
        for (_, own), (_, theirs) in zip(row.cells[1:], other.cells[1:], strict=False):
            mine, claimed = (set(content_stems(tokens(cell))) for cell in (own, theirs))
            is_text = any(map(str.isalpha, mine)) and any(map(str.isalpha, claimed))
            if is_text and claimed <= unexplained and mine.isdisjoint(search.stems):
                return Fault(f"The source says {own}, not {theirs}.", row)
    return None


def copied_share(search: ClaimSearch, piece: EvidencePiece) -> float:
    """How much of the claim stands in this sentence, in the same order."""
    blocks = SequenceMatcher(None, search.words, piece.words, autojunk=False).get_matching_blocks()
    auxiliaries = sum(word in ("not", "do", "does", "did") for word in search.words)
    return min(sum(block.size for block in blocks) / max(len(search.words) - auxiliaries, 1), 1.0)


def _beyond(words: list[str], piece: EvidencePiece) -> list[str] | None:
    before, found, after = f" {' '.join(piece.words)} ".partition(f" {' '.join(words)} ")
    return (before + " " + after).split() if found else None


def _negations(text: str, shared: frozenset[str]) -> int:
    """How many negations bear on words that both sentences have."""
    count = 0
    for clause in _CLAUSE_END.split(_NOT_NEGATING.sub(" ", text)):
        words = tokens(clause)
        for place, (word, stem) in enumerate(zip(words, stems(words), strict=True)):
            if word in NEGATIONS or stem in _NEGATIVE_VERBS:
                after = [s for s in content_stems(words[place + 1 :]) if s in shared or s not in _LIGHT]
                # "shall not, without consent, sublet" and "is prohibited." leave nothing after it.
                reached = after[:1] or content_stems(words[:place])[-1:]
                count += not shared.isdisjoint(reached)
    return count
