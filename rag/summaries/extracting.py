"""Picks the sentences that stand for a text, by their words alone."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from rag.chat.quotes import Quote, quotes_in
from rag.grounding.words import content_stems, tokens
from rag.summaries.parts import Part
from rag.types import Source

FEWEST, MOST = 3, 16  # sentences, unless the text has more parts or a length was asked for
REPEATED = 3  # times, after which a sentence is a running head or a standard notice
OPENING_BONUS, PARAGRAPH_BONUS, LEANING_COST, SAID_COST = 1.6, 1.3, 0.6, 0.5
BOILERPLATE, FRAGMENT, PROSE = range(3)

_BOILERPLATE = re.compile(
    r"©|all rights reserved|^copyright\b|intentionally (?:been )?(?:left )?blank|^page \d+|\bisbn\b|\bdoi:"
    r"|(?:\. ?){5}|_{5}|^table of contents|in witness whereof|indicate by check mark|unsubscribe"
    r"|forward-looking statements|accompanying notes|alle rechte vorbehalten|tous droits réservés"
    r"|todos los derechos",
    re.IGNORECASE,
)
BACK_MATTER = re.compile(
    r"(?:^|› )[\d. ]*(?:references|bibliography|(?:table of )?contents|index|acknowledge?ments|signatures)$",
    re.IGNORECASE,
)
# These make little sense without the sentence before them.
_LEANS = re.compile(r"(?:It|They|He|She|These|Those|That|Such|However|But|And|Also|Thus|See|For example)\b")
_ENDS = re.compile(r"[.!。！؟।][\"”’)]*$")
_DIGITS = re.compile(r"\d+")


@dataclass(frozen=True)
class _Candidate:
    quote: Quote
    text: str
    stems: frozenset[str]
    grade: int


def representative(parts: Sequence[Part], sentences: int | None = None) -> list[list[Quote]]:
    """For each part of one document, the most typical sentence of each of its stretches, in order.

    A part that is all boilerplate gets none. The quotes' sources are not numbered yet.
    """
    pools = _candidates(parts)
    if any(each.grade > BOILERPLATE for pool in pools for each in pool):
        pools = [[each for each in pool if each.grade > BOILERPLATE] for pool in pools]
    total = sum(map(len, pools))
    holders = Counter(stem for pool in pools for each in pool for stem in each.stems)
    # A word that comes once is no theme, and one that is everywhere tells nothing.
    weights = {stem: math.log(0.2 + held) * math.log(1 + total / held) for stem, held in holders.items()}
    wanted = sentences or min(MOST, max(FEWEST, round(math.sqrt(total))))
    said: set[str] = set()
    chosen: list[list[Quote]] = []
    for pool in pools:
        count = min(len(pool), max(1, round(wanted * len(pool) / max(total, 1))))
        chosen.append([])
        for place in range(count):
            stretch = pool[place * len(pool) // count : (place + 1) * len(pool) // count]
            if best := _best([each for each in stretch if each.text not in said], weights, opens=not said):
                chosen[-1].append(best.quote)
                said.add(best.text)
                weights |= {stem: weights[stem] * SAID_COST for stem in best.stems}
    return chosen


def _candidates(parts: Sequence[Part]) -> list[list[_Candidate]]:
    found = [
        [(quote, quote.text) for each in part.passages for quote in quotes_in(Source(**dict(each), n=0))]
        for part in parts
    ]
    texts = Counter(text for pool in found for _, text in pool)
    forms = Counter(_DIGITS.sub("", text) for text in texts)

    def candidate(quote: Quote, text: str) -> _Candidate:
        words = tokens(text)
        stems = frozenset(stem for stem in content_stems(words) if not stem[0].isdigit())
        if texts[text] >= REPEATED or _BOILERPLATE.search(text) or BACK_MATTER.search(quote.source.section):
            return _Candidate(quote, text, stems, BOILERPLATE)
        is_whole = _ENDS.search(text) and not (text[:1].islower() or text.isupper() or quote.header)
        is_prose = (
            is_whole and len(words) >= 5 and len(text) <= 450 and forms[_DIGITS.sub("", text)] < REPEATED
        )
        return _Candidate(quote, text, stems, PROSE if is_prose else FRAGMENT)

    return [[candidate(*each) for each in pool] for pool in found]


def _best(stretch: Sequence[_Candidate], weights: dict[str, float], opens: bool) -> _Candidate | None:
    local = Counter(stem for each in stretch for stem in each.stems)
    first = next((each for each in stretch if each.grade == PROSE), None)

    def worth(each: _Candidate) -> tuple[int, float]:
        score = math.fsum(weights[stem] * math.log(1 + local[stem]) for stem in each.stems)
        score /= len(each.stems) + 12
        if opens and each is first:  # a text tends to open by saying what it is
            score *= OPENING_BONUS
        if each.quote.source.text[each.quote.start - 1 : each.quote.start] in ("", "\n"):
            score *= PARAGRAPH_BONUS
        return each.grade, score * (LEANING_COST if _LEANS.match(each.text) else 1)

    return max(stretch, key=worth, default=None)
