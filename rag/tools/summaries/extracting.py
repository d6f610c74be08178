"""Picks the sentences and the passages that stand for a text, by their words alone."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from rag.models.encoders.scheduling import let_questions_by
from rag.reading.blocks import SECTION_SEPARATOR
from rag.text.language import word_set
from rag.text.words import content_stems, tokens
from rag.tools.quotes import Quote, quotes_in
from rag.tools.summaries.parts import SummaryPart
from rag.types import Passage, Source

FEWEST, MOST = 3, 20  # sentences, unless the text has more parts or a length was asked for
REPEATED = 3  # times, after which a sentence is a running head or a standard notice
LONGEST = 450  # characters
# A text, a section and a paragraph each tend to open by saying what they are about.
OPENING_BONUS, SECTION_BONUS, PARAGRAPH_BONUS = 1.5, 1.4, 1.2
LEANING_COST, SAID_COST = 0.5, 0.6
# Of a passage: where a text sums itself up, and where it gives its figures in sentences.
OVERVIEW_BONUS, FIGURES_BONUS = 1.6, 1.3
BOILERPLATE, FRAGMENT, PROSE = range(3)
FEWEST_SPOKEN = 4  # words of substance; a spoken sentence with fewer is an aside

# So frequent in speech that they would pass for its themes.
_CHATTER = word_set(
    "okay ok yeah yes no not oh um uh right well good great like know mean think guess say said see look go "
    "going gonna get got come let now all any some really actually basically pretty kind sort bit lot thing "
    "things stuff point question sorry please thanks thank hello hi welcome morning afternoon everyone "
    "everybody guys hear back if up out one want"
)

_BOILERPLATE = re.compile(
    r"©|all rights reserved|^copyright\b|intentionally (?:been )?(?:left )?blank|^page \d+|\bisbn\b|\bdoi:"
    r"|(?:\. ?){5}|_{5}|^table of contents|in witness whereof|indicate by check mark|unsubscribe"
    r"|forward-looking statements|accompanying notes|alle rechte vorbehalten|tous droits réservés"
    r"|todos los derechos|signed original|/s/"
    r"|\bi(?:, [^,]{3,40},| hereby) certify|incorporated (?:herein )?by reference"
    r"|confidential treatment|pursuant to (?:section|rule) \d|^source: |https?://|\bwww\.|sent from my"
    r"|in (?:\w{1,9} ){0,4}counterparts|for convenience only|\w@\w|\b(?:telephone|fax) ?:",
    re.IGNORECASE,
)
BACK_MATTER = re.compile(
    r"(?:^|› )[\d. ]*(?:references|bibliography|(?:table of )?contents|index|acknowledge?ments|signatures)$"
    r"|list of contributors",
    re.IGNORECASE,
)
_FORMALITIES = re.compile(
    r"\b(?:certifications?|forward-looking|cautionary|safe harbor|exhibits|exhibit index|power of attorney"
    r"|registered public accounting|controls and procedures|available information)\b",
    re.IGNORECASE,
)
_OVERVIEW = re.compile(
    r"abstract|summary|overview|highlights|introduction|conclusion|findings|results|outlook"
    r"|zusammenfassung|überblick|fazit|resumen|résumé|摘要",
    re.IGNORECASE,
)
_FIGURE = re.compile(r"[$€£¥] ?\d|\d ?[%€]")
# These make little sense without the sentence before them, or the table that they point at.
_LEANS = re.compile(
    r"^(?:It|They|He|She|These|Those|That|Such|However|But|And|Also|Thus|See|Refer|For example|In addition)\b"
    r"|^(?:Nevertheless|Therefore|Furthermore|Moreover|Otherwise)\b"
    r"|^(?:This(?! (?i:paper|study|work|article|report|\w{0,20}ment)))\b"
    r"|\b(?:table|figure|chart)s? (?:below|above)|\bfollowing (?:table|figure|chart)|\bcan be found\b"
    r"|\b(?:Table|Figure|Fig\.|Appendix) \d|\bas follows\b|^\(\w\) |^\d\d? [A-Z]"
)
_ITEM = re.compile(r"(?:\(?\w{1,4}\) ?)?[a-zà-ÿ]")  # what goes on from an earlier line
_ENDS = re.compile(r"[.!。！؟।][\"”’)]*$")
_DIGITS = re.compile(r"\d+")


@dataclass(frozen=True)
class _Candidate:
    quote: Quote
    text: str
    stems: frozenset[str]
    grade: int


def representative(parts: Sequence[SummaryPart], sentences: int | None = None) -> list[list[Quote]]:
    """For each part of one document, the most typical sentence of each of its stretches, in order.

    A part that is all boilerplate or tables gets none. The quotes' sources are not numbered yet.
    """
    pools = _candidates(parts)
    if any(each.grade > BOILERPLATE for pool in pools for each in pool):
        pools = [[each for each in pool if each.grade > BOILERPLATE] for pool in pools]
    if _has_enough_prose([each for pool in pools for each in pool]):
        pools = [[each for each in pool if each.grade == PROSE] for pool in pools]
    total = sum(map(len, pools))
    weights = _weights([each for pool in pools for each in pool])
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


def standalone(passages: Sequence[Passage]) -> list[Quote]:
    """The whole sentences that are no boilerplate, and need no other to be understood."""
    (pool,) = _candidates([SummaryPart("", passages)])
    return [each.quote for each in pool if each.grade == PROSE and not _LEANS.search(each.text)]


def is_boilerplate(quote: Quote) -> bool:
    section = quote.source.section
    is_formal = BACK_MATTER.search(section) or _FORMALITIES.search(section.rpartition(SECTION_SEPARATOR)[2])
    return bool(is_formal or _BOILERPLATE.search(quote.text))


def telling(parts: Sequence[SummaryPart], costs: Sequence[Sequence[int]], budget: int) -> list[list[int]]:
    """For each part, the places of its most telling passages, in order. `costs` are the passages'.

    Each part gets one, and beyond that the budget holds. They are spread over the part, up to its end.
    """
    pools = _candidates(parts)
    weights = _weights([each for pool in pools for each in pool if each.grade > BOILERPLATE])
    worths = [_worths(part, pool, weights) for part, pool in zip(parts, pools, strict=True)]
    # A part that is four times as long gets twice as much.
    sizes = [
        math.sqrt(sum(cost)) * (0.1 + sum(worth) / len(worth))
        for cost, worth in zip(costs, worths, strict=True)
    ]
    chosen: list[set[int]] = []
    for cost, worth, size in zip(costs, worths, sizes, strict=True):
        usual = sum(each * each for each in cost) / sum(cost)  # the long ones tend to be chosen
        count = min(len(cost), max(1, int(budget * size / sum(sizes) / usual)))
        stretches = pairwise(len(cost) * place // count for place in range(count + 1))
        chosen.append({max(range(*stretch), key=worth.__getitem__) for stretch in stretches})

    left = budget - sum(costs[part][at] for part, places in enumerate(chosen) for at in places)
    ranked = sorted((each, part, at) for part, worth in enumerate(worths) for at, each in enumerate(worth))
    for _, part, at in ranked:
        if left < 0 and at in chosen[part] and len(chosen[part]) > 1:
            chosen[part].remove(at)
            left += costs[part][at]
    for _, part, at in reversed(ranked):
        if at not in chosen[part] and costs[part][at] <= left:
            chosen[part].add(at)
            left -= costs[part][at]
    return [sorted(places) for places in chosen]


def _worths(part: SummaryPart, pool: Sequence[_Candidate], weights: dict[str, float]) -> list[float]:
    held = defaultdict(list)
    for each in pool:
        if each.grade > BOILERPLATE:
            held[each.quote.source.id, each.quote.source.start].append(each)
    worths, before = [], None
    for passage in part.passages:
        sentences = held[passage.id, passage.start]
        stems = {stem for each in sentences for stem in each.stems}
        prose = " ".join(each.text for each in sentences if each.grade == PROSE)
        worth = math.fsum(weights[stem] for stem in stems) / (len(stems) + 15)
        worth *= 0.4 + len(prose) / max(len(passage.text), 1)
        if prose and passage.section != before:
            worth *= SECTION_BONUS * (OPENING_BONUS if before is None else 1)
            before = passage.section
        if _OVERVIEW.search(passage.section.rpartition(SECTION_SEPARATOR)[2]):
            worth *= OVERVIEW_BONUS
        worths.append(worth * (FIGURES_BONUS if _FIGURE.search(prose) else 1))
    return worths


def _weights(candidates: Sequence[_Candidate]) -> dict[str, float]:
    """A word that comes once is no theme, and one that is everywhere tells nothing."""
    holders = Counter(stem for each in candidates for stem in each.stems)
    return {stem: math.log(0.2 + n) * math.log(1 + len(candidates) / n) for stem, n in holders.items()}


def _candidates(parts: Sequence[SummaryPart]) -> list[list[_Candidate]]:
    def quoted(passage: Passage) -> list[tuple[Quote, str]]:
        let_questions_by()
        return [(quote, quote.text) for quote in quotes_in(Source(**dict(passage), n=0))]

    found = [[pair for each in part.passages for pair in quoted(each)] for part in parts]
    texts = Counter(text for pool in found for _, text in pool)
    forms = Counter(_DIGITS.sub("", text) for text in texts)

    def candidate(quote: Quote, text: str) -> _Candidate:
        let_questions_by()
        if not quote.said and (bare := quote.raw.lstrip("·•▪◦●* ")) and bare != quote.raw:
            quote = replace(quote, start=quote.end - len(bare))
        words = tokens(text)
        is_spoken = bool(quote.source.seconds)
        meant = [word for word in words if word not in _CHATTER] if is_spoken else words
        stems = frozenset(stem for stem in content_stems(meant) if not stem[0].isdigit())
        if texts[text] >= REPEATED or is_boilerplate(quote):
            return _Candidate(quote, text, stems, BOILERPLATE)
        is_whole = _ENDS.search(text) and not (
            _ITEM.match(text) or quote.said or _is_title(text) or _is_figures(text)
        )
        is_usual = len(words) >= 5 and len(text) <= LONGEST and forms[_DIGITS.sub("", text)] < REPEATED
        is_aside = is_spoken and len(stems) < FEWEST_SPOKEN
        return _Candidate(quote, text, stems, PROSE if is_whole and is_usual and not is_aside else FRAGMENT)

    return [[candidate(*each) for each in pool] for pool in found]


def _is_title(text: str) -> bool:
    long = [word for word in text.split() if len(word) > 3 and word[0].isalpha()]
    return bool(long) and all(word[0].isupper() for word in long)


def _is_figures(text: str) -> bool:
    """A table or a chart that was read as a line."""
    words = text.split()
    return 3 * sum(not any(map(str.isalpha, word)) for word in words) > len(words) + 3


def _has_enough_prose(pool: Sequence[_Candidate]) -> bool:
    """Otherwise it is a form or a list, and its short lines are what it has to say."""
    prose = [each for each in pool if each.grade == PROSE]
    is_enough = 6 * sum(len(each.text) for each in prose) >= sum(len(each.text) for each in pool)
    return is_enough and len(prose) >= FEWEST


def _best(stretch: Sequence[_Candidate], weights: dict[str, float], opens: bool) -> _Candidate | None:
    local = Counter(stem for each in stretch for stem in each.stems)
    under_headings = {
        each.text
        for before, each in pairwise(stretch)
        if before.quote.source.section != each.quote.source.section
    }

    def worth(each: _Candidate) -> tuple[int, float]:
        score = math.fsum(weights[stem] * math.log(1 + local[stem]) for stem in each.stems)
        score /= len(each.stems) + 6
        if opens and each is stretch[0]:
            score *= OPENING_BONUS * SECTION_BONUS
        if each.text in under_headings:
            score *= SECTION_BONUS
        if each.quote.source.text[each.quote.start - 1 : each.quote.start] in ("", "\n"):
            score *= PARAGRAPH_BONUS
        return each.grade, score * (LEANING_COST if _LEANS.search(each.text) else 1)

    return max(stretch, key=worth, default=None)
