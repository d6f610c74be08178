"""Answers without a language model: the few sentences from the sources that best fit the question."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from rag.grounding.citations import NOT_ASKED, Grounded
from rag.markdown import escape
from rag.reading.rows import split_cells
from rag.retrieval.keywords import query_terms, terms
from rag.retrieval.links import REFERRED_TO
from rag.retrieval.ranking import Scorer
from rag.retrieval.references import references_in
from rag.retrieval.search import Found
from rag.sentences import sentence_spans
from rag.types import Evidence, Sentence, Source

NOTICE = "These are quotes from your documents. No language model wrote them."

LENGTH = 380  # characters; the best quote may be longer
MOST_QUOTES = 3
MARGIN = 7.0  # how far below the best score a quote may be
RANK_COST = 0.7  # for each place that its passage is below the first
WORDS_WEIGHT = 4.0
MOST_READ = 12  # by the cross-encoder
MOST_LISTED = 6
MOST_REFERRED = 4
_YEARS = re.compile(r"[^|]*(?:\| (?:19|20)\d\d ?){2,}")  # the second line of a header
_STOPS = tuple('.!?:;。！？؟।"”’)')


@dataclass(frozen=True)
class Quote:
    source: Source
    start: int
    end: int
    header: str = ""  # of a table row

    @property
    def raw(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def text(self) -> str:
        """A row reads as "column: value", since bare cells mean nothing."""
        cells, columns = split_cells(self.raw), split_cells(self.header)
        if len(cells) < 2 or len(cells) != len(columns):
            return " ".join(self.raw.split())
        if sum(any(char.isalpha() for char in cell) for cell in cells) == 1 and cells[0][:1].isalpha():
            # A label and its figures. The corner of such a table holds their unit, if anything.
            label = f"{cells[0]} {columns[0]}" if columns[0].startswith("(") else cells[0]
            return f"{label} — {_pairs(columns[1:], cells[1:])}"
        return _pairs(columns, cells)


def quotes_for(found: Found, sources: Sequence[Source]) -> list[Quote]:
    """A clause that is asked for by number comes whole, and each part of a question has its quotes."""
    if found.asked_for:
        return [quote for source in sources[: found.asked_for] for quote in quotes_in(source)]
    hits = sources[: len(found.passages)]
    most = MOST_QUOTES if len(found.queries) == 1 else 1
    chosen = [quote for query in found.queries for quote in choose_quotes(query, hits, found.scorer, most)]
    for source in sources:
        if (source.link or "").startswith(REFERRED_TO):
            chosen += _referred_to(source, chosen)
    return list({(quote.source.n, quote.start): quote for quote in chosen}.values())


def choose_quotes(
    question: str, sources: Sequence[Source], scorer: Scorer | None, most: int = MOST_QUOTES
) -> list[Quote]:
    """The best first, each followed by those from the same passage in their own order."""
    candidates = list(
        {quote.text: quote for source in reversed(sources) for quote in quotes_in(source)}.values()
    )
    ranked = sorted(
        zip(_scores(question, candidates, scorer), candidates, strict=True), key=lambda pair: -pair[0]
    )
    chosen: list[Quote] = []
    for score, quote in ranked:
        length = sum(len(each.text) for each in [*chosen, quote])
        if chosen and (score < ranked[0][0] - MARGIN or len(chosen) >= most):
            break
        if not chosen or length <= LENGTH:
            chosen += [each for each in _with_its_list(quote) if each not in chosen]
    order = list(dict.fromkeys(quote.source.n for quote in chosen))
    return sorted(chosen, key=lambda quote: (order.index(quote.source.n), quote.start))


def as_answer(quotes: Sequence[Quote], verify: bool = True) -> Grounded:
    """A quote is its own evidence, so no checker is needed."""
    text, sentences = "", []
    for quote in quotes:
        start = len(text)
        text += f"{escape(quote.text)} [{quote.source.n}]"
        sentences.append(
            Sentence(
                text=quote.text,
                citations=[quote.source.n],
                verdict="supported" if verify else "unchecked",
                score=1.0 if verify else None,
                reason=None if verify else NOT_ASKED,
                evidence=[Evidence(n=quote.source.n, start=quote.start, end=quote.end, text=quote.raw)],
                start=start,
                end=len(text),
            )
        )
        text += "\n\n"
    return Grounded(text.rstrip(), sentences)


def quotes_in(source: Source) -> list[Quote]:
    """Its sentences and table rows, without its headings and table headers unless it has nothing else."""
    quotes, titles, header, offset = [], [], "", 0
    headings = source.section.split(" › ")
    lines = source.text.split("\n")
    for place, line in enumerate(lines):
        whole = Quote(source, offset, offset + len(line), header)
        following = lines[place + 1] if place + 1 < len(lines) else ""
        if " | " not in line:
            header = ""
            is_title = (
                len(line) < 60 and not line.endswith(_STOPS) and len(following) > max(60, 2 * len(line))
            )
            if line in headings or (is_title and not any(char.isdigit() for char in line[4:])):
                titles.append(whole)
            else:
                quotes += [Quote(source, offset + start, offset + end) for start, end in sentence_spans(line)]
        elif " | " in following and (not header or _YEARS.fullmatch(line)):
            header = line
            titles.append(whole)
        else:
            quotes.append(whole)
        offset += len(line) + 1
    return quotes or titles


def _scores(question: str, candidates: Sequence[Quote], scorer: Scorer | None) -> list[float]:
    held = [set(terms(quote.text)) for quote in candidates]
    holders = Counter(term for found in held for term in found)
    rarity = {
        term: math.log(1 + len(held) / holders[term]) for term in query_terms(question) if term in holders
    }
    total = sum(rarity.values()) or 1
    first = min((quote.source.n for quote in candidates), default=1)
    scores = [
        WORDS_WEIGHT * sum(rarity.get(term, 0) for term in found) / total
        - RANK_COST * (quote.source.n - first)
        for quote, found in zip(candidates, held, strict=True)
    ]
    if scorer is None:
        return [MARGIN * score for score in scores]  # words alone must span the margin
    likeliest = sorted(range(len(scores)), key=lambda place: -scores[place])[:MOST_READ]
    fits = dict(
        zip(likeliest, scorer(question, [candidates[place].text for place in likeliest]), strict=True)
    )
    return [score + fits.get(place, -math.inf) for place, score in enumerate(scores)]


def _referred_to(source: Source, chosen: Sequence[Quote]) -> list[Quote]:
    """The clause in this source, if a chosen quote is the one that refers to it."""
    mention = (source.link or "").removeprefix(REFERRED_TO)
    if not any(mention in quote.text for quote in chosen):
        return []
    quotes, label = quotes_in(source), references_in(mention, is_question=True)[0].label
    first = next((place for place, quote in enumerate(quotes) if quote.raw.startswith(label)), 0)
    return quotes[first : first + MOST_REFERRED]


def _with_its_list(quote: Quote) -> list[Quote]:
    """A sentence that ends in a colon says nothing without what follows."""
    if not quote.raw.endswith((":", "：")):
        return [quote]
    listed = [later for later in quotes_in(quote.source) if later.start > quote.start][:MOST_LISTED]
    while len(listed) > 1 and sum(len(item.text) for item in listed) > 2 * LENGTH:
        listed.pop()
    return [quote, *listed]


def _pairs(columns: Sequence[str], cells: Sequence[str]) -> str:
    return "; ".join(
        f"{name}: {cell}" if name else cell for name, cell in zip(columns, cells, strict=True) if cell
    )
