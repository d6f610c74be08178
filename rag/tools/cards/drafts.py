"""A card before it has its place in an answer, its check, and the choice of those that cover a text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from rag.grounding.citations import Grounder
from rag.grounding.mentions import Name, mentions
from rag.grounding.statements import Statement
from rag.reading.blocks import SECTION_SEPARATOR
from rag.text.words import FUNCTION_WORDS, tokens
from rag.tools.base import ToolContext
from rag.tools.summaries.parts import SummaryPart
from rag.types import Card, Passage, Sentence, Source

LONGEST_TOPIC = 60
ROOT = 6  # letters: "monopoly" and "monopolistic" give each other away, in any language

_NUMBERING = re.compile(r"^(?:[\dA-Z]{1,2}(?:\.\d{1,2}){1,4}\.?|\d{1,2}[.)]?|§ ?\d{1,3}) ")


@dataclass(frozen=True)
class Draft:
    card: Card
    sentence: Sentence  # what it asserts. Its numbers are places in `passages`, from 1
    passages: Sequence[Passage]
    worth: float = 1.0

    @property
    def passage(self) -> Passage:
        return self.passages[self.sentence.citations[0] - 1]

    @property
    def place(self) -> int:
        """In its document's text."""
        own = (each.start for each in self.sentence.evidence if each.n == self.sentence.citations[0])
        return self.passage.start + next(own, 0)


def checked(context: ToolContext, claim: str, passages: Sequence[Passage]) -> Sentence:
    """Whatever detail the question asked for, since a card is learnt by heart."""
    sources = [Source(**dict(each) | {"n": n}) for n, each in enumerate(passages, start=1)]
    statement = Statement(0, 0, claim, tuple(each.n for each in sources), claim)
    return Grounder(context.kit.checker, sources).sentence(statement)


def roots(text: str) -> set[str]:
    return {word.removesuffix("s")[:ROOT] for word in tokens(text) if word not in FUNCTION_WORDS}


def gives_away(shown: str, answer: str) -> bool:
    """If it has the answer's figure, or all of its words, or either abbreviates the other."""
    if figures := [each for each in mentions(answer) if not isinstance(each, Name)]:
        return any(figure.fits(each) for figure in figures[:1] for each in mentions(shown))
    named = (roots(each) for each in re.split(r"[()]", answer))
    is_abbreviated = len(_initials(answer)) > 1 and _initials(answer) in re.findall(r"\w+", shown)
    is_spelt_out = len(answer) > 2 and answer.isupper() and answer in _initials(shown)
    return is_abbreviated or is_spelt_out or any(each and each <= roots(shown) for each in named)


def _initials(text: str) -> str:
    return "".join(word[0] for word in re.findall(r"\w+", text)).upper()


def topic_of(passage: Passage, title: str, front: str, answer: str) -> str:
    """The document's title and the nearest heading, without either if it hints at the answer."""
    heading = _NUMBERING.sub("", passage.section.rpartition(SECTION_SEPARATOR)[2])
    is_term = not any(map(str.isdigit, answer))
    said = (
        each
        for each in dict.fromkeys([title, heading])
        if 0 < len(each) <= LONGEST_TOPIC
        and not front.startswith(f"{each}:")
        and not (gives_away(each, answer) or (is_term and roots(each) & roots(answer)))
    )
    return SECTION_SEPARATOR.join(said)


def spread(drafts: Sequence[Draft], parts: Sequence[SummaryPart], wanted: int) -> list[Draft]:
    """The best of each part, then of each stretch that has none yet, and then of the rest. In order."""
    passages = [(at, each) for at, part in enumerate(parts) for each in part.passages]
    ends = list(accumulate(len(each.text) for _, each in passages))
    known = {(x.id, x.start): (at, end - len(x.text)) for (at, x), end in zip(passages, ends, strict=True)}

    def place(draft: Draft) -> int:
        return known[draft.passage.id, draft.passage.start][1] + draft.place - draft.passage.start

    def part(draft: Draft) -> int:
        return known[draft.passage.id, draft.passage.start][0] * min(wanted, len(parts)) // len(parts)

    best = sorted(drafts, key=lambda each: -each.worth)
    chosen: list[Draft] = []
    for group in (part, lambda draft: place(draft) * wanted // ends[-1], id):
        served = set(map(group, chosen))
        for draft in best:
            if len(chosen) < wanted and group(draft) not in served and not _repeats(draft, chosen):
                served.add(group(draft))
                chosen.append(draft)
    return sorted(chosen, key=place)


def _repeats(draft: Draft, others: Sequence[Draft]) -> bool:
    """Or has another's front, which could then not be answered."""
    words = roots(draft.card.front)
    return any(
        draft.card.front == other.card.front
        or (
            tokens(draft.card.back) == tokens(other.card.back)
            and (
                not any(map(str.isdigit, draft.card.back))
                or 2 * len(words & roots(other.card.front)) > len(words)
            )
        )
        for other in others
    )
