"""The list or procedure that a question asks for without naming its place."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from rag.retrieval.provisions import Span
from rag.text.keywords import terms
from rag.tools.quotes.asked import Asked
from rag.tools.quotes.units.named import rest_of
from rag.tools.quotes.units.showing import Opened
from rag.tools.quotes.units.widening import announced
from rag.tools.summaries.headings import NUMBERS
from rag.types import Source

MOST_HITS, MOST_TITLED, MOST_READ = 4, 3, 8
LONGEST = 3500  # characters
SHORT_SECTION = 1300
FITS, SURE, TITLE_WORTH = 0.0, 6.0, 2.0  # in the cross-encoder's logits
BEHIND = 3.0  # how far a list may score below the best passage

# Each group is the word that says what is wanted: the verb of a "how do I", or the noun of a list.
_HOW = re.compile(
    r"\bhow (?:to|(?:do|can|should|would|does) (?:i|we|you|one)) (\w{1,30})|\b(?:steps|procedure)\b", re.I
)
_PLURAL = r"(?!does\b)(\w{2,30}[^\Wsuia]s)\b(?!['’])"
_SEVERAL = re.compile(
    rf"\b(?:what|which) (?:are |were )?(?:the )?(?:[\w'’-]{{1,30}} ){{0,2}}?{_PLURAL}"
    rf"|^\W{{0,3}}(?:please )?(?:list|name|enumerate)\b|\b(?:all|every|the (?:{'|'.join(NUMBERS[1:])}))\b"
    r"|\bwhat (?:are|were)\b|\bwhat (?:do|should|must) (?:i|we)\b",
    re.IGNORECASE,
)
_GENERAL = frozenset(terms("types kinds sorts ways things items steps options use get make go"))
_COPULA = re.compile(r"\b(?:what|which) (?:is|was|did|does|has)\b", re.IGNORECASE)


def wants_all(question: str) -> bool:
    """By its grammar: a plural, a count, or a "how do I"."""
    return bool(_HOW.search(question) or _SEVERAL.search(_COPULA.sub(" ", question)))


def best_list(asked: Asked, documents: Mapping[str, Opened]) -> tuple[Opened, list[Span]] | None:
    scorer, hits, question = asked.found.scorer, asked.hits[:MOST_HITS], asked.found.plans[0].own
    if not (scorer and hits) or asked.found.across:
        return None
    how = _HOW.search(question)
    asking = how or _SEVERAL.search(question)
    wanted = set(terms(asking[1] or "")) - _GENERAL if asking else set()
    rest = rest_of(question, documents[hits[0].document_id]) - _GENERAL
    units: dict[str, tuple[Opened, list[Span], set[str]]] = {}
    for document, spans in _candidates(hits, documents, rest, bool(how)):
        lines = document.lines
        titles = " ".join(lines.all[lines.at(spans[0][0])].block.section[-2:])
        text = " ".join([titles, *(lines.text[start:end] for start, end in spans)])
        units.setdefault(text, (document, spans, set(terms(titles))))
    if not (texts := list(units)[:MOST_READ]):
        return None
    plain, *scores = scorer(question, [hits[0].text, *(text[:SHORT_SECTION] for text in texts)])
    fitting = [
        (score + TITLE_WORTH * len(rest & units[text][2]), text)
        for score, text in zip(scores, texts, strict=True)
        # To the cross-encoder, turning the screen off is much like replacing it.
        if (_speaks_of(text, wanted, rest if how else set()) or (how and score >= SURE))
        and (score >= FITS or (asked.found.relevant and score >= plain))
    ]
    score, text = max(fitting, default=(-math.inf, ""))
    return units[text][:2] if score >= plain - BEHIND else None


def _speaks_of(text: str, wanted: set[str], rest: set[str]) -> bool:
    held = set(terms(text))
    return wanted <= held and (not rest or len(rest & held) > len(rest - held))


def _candidates(
    hits: Sequence[Source], documents: Mapping[str, Opened], rest: set[str], is_how: bool
) -> Iterator[tuple[Opened, list[Span]]]:
    first = documents[hits[0].document_id]
    shared = {x: len(rest & set(terms(x.text))) for x in first.lines.titles.values() if is_how}
    titles = sorted(filter(shared.get, shared), key=lambda title: -shared[title])
    for span in islice(map(first.lines.under, titles), MOST_TITLED):
        if (
            any(line.block.kind != "heading" for line in first.lines.within(span))
            and span[1] - span[0] <= LONGEST
        ):
            yield first, [span]
    for hit in hits:
        if (document := documents[hit.document_id]).lines.all:
            yield from ((document, spans) for spans in _units(document, (hit.start, hit.end), is_how))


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
