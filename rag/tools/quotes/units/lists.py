"""The list or procedure that a question asks for without naming its place."""

import re
from collections.abc import Iterator, Mapping

from rag.retrieval.provisions import Span
from rag.tools.quotes.asked import Asked
from rag.tools.quotes.units.showing import Opened
from rag.tools.quotes.units.widening import announced
from rag.tools.summaries.headings import NUMBERS

MOST_HITS, MOST_READ = 4, 8
LONGEST = 3500  # characters
SHORT_SECTION = 1300
FITS = 0.0  # the cross-encoder's logit
BEHIND = 3.0  # how far a list may score below the best passage

_HOW = re.compile(
    r"\bhow (?:to|(?:do|can|should|would|does) (?:i|we|you|one))\b|\b(?:steps|procedure)\b", re.I
)
_SEVERAL = re.compile(
    rf"^\W{{0,3}}(?:please )?(?:list|name|enumerate)\b|\b(?:all|every|the (?:{'|'.join(NUMBERS[1:])}))\b"
    r"|\bwhat (?:are|were)\b|\b(?:what|which) (?:\w{1,30} )?(?!does\b)\w{2,30}[^\Wsuia]s\b"
    r"|\bwhat (?:do|should|must) (?:i|we)\b",
    re.IGNORECASE,
)


def wants_all(question: str) -> bool:
    """By its grammar: a plural, a count, or a "how do I"."""
    return bool(_HOW.search(question) or _SEVERAL.search(question))


def best_list(asked: Asked, documents: Mapping[str, Opened]) -> tuple[Opened, list[Span]] | None:
    scorer, hits = asked.found.scorer, asked.hits[:MOST_HITS]
    if not (scorer and hits) or asked.found.across:
        return None
    is_how = bool(_HOW.search(asked.question))
    units: dict[str, tuple[Opened, list[Span]]] = {}
    for hit in hits:
        document = documents[hit.document_id]
        for spans in _units(document, (hit.start, hit.end), is_how) if document.lines.all else ():
            units.setdefault(
                " ".join(document.lines.text[start:end] for start, end in spans), (document, spans)
            )
    if not (texts := list(units)[:MOST_READ]):
        return None
    plain, *scores = scorer(
        asked.found.plans[0].own, [hits[0].text, *(text[:SHORT_SECTION] for text in texts)]
    )
    best = max(scores)
    is_sure = best >= FITS or (asked.found.relevant and best >= plain)
    return units[texts[scores.index(best)]] if is_sure and best >= plain - BEHIND else None


def _units(document: Opened, hit: Span, is_how: bool) -> Iterator[list[Span]]:
    """Each list with what introduces it, as its whole section if that is short."""
    lines, kind, reached = document.lines, document.about.kind, 0
    for line in lines.within(hit):
        place = lines.at(line.start)
        if line.start < reached or line.block.kind != "paragraph":
            continue
        title = lines.title_above(place)
        section = lines.under(title) if title else (0, len(lines.text))
        is_short = title is not None and section[1] - section[0] <= SHORT_SECTION
        last = lines.sentences(lines.paragraph(place))[-1:]
        if listed := lines.list_around(place):
            before = lines.paragraph(max(lines.at(listed[0]) - 1, 0))
            is_procedure = is_short and is_how
            spans = [
                section if is_procedure else (max(lines.sentences(before)[-1][0], section[0]), listed[1])
            ]
        elif last and (promised := announced(lines, last[0])):
            spans = [*last, *promised]
        elif is_short and (kind == "slides" or (is_how and kind != "contract")):
            spans = [section]
        else:
            continue
        reached = spans[-1][1]
        if sum(end - start for start, end in spans) <= LONGEST:
            yield spans
