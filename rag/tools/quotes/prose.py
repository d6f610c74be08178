"""Answers without a language model: the few sentences from the sources that best fit the question."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from rag.reading.tables.model import tables_in
from rag.retrieval.follow_ups import only_names_something
from rag.retrieval.links import REFERRED_TO
from rag.retrieval.naming import named_pages, pointed_at
from rag.retrieval.provisions import references_in
from rag.retrieval.ranking import Scorer
from rag.retrieval.search import Found
from rag.text.keywords import query_terms, terms
from rag.text.words import tokens
from rag.tools.base import ToolResult
from rag.tools.quotes.asked import Asked
from rag.tools.quotes.quote import Quote, quotes_in
from rag.types import Source

LENGTH = 380  # characters; the best quote may be longer
MOST_QUOTES = 3
MARGIN = 7.0  # how far below the best score a quote may be
RANK_COST = 0.7  # for each place that its passage is below the first
WORDS_WEIGHT = 4.0
JOINED_SHARE = 0.4  # of a follow-up's score: a quote's fit to it and the earlier question together
SUBJECT_WEIGHT = 8.0  # for being in the section that has all the words of the earlier question
REPEAT_COST = 0.15  # for each point by which a quote fits the earlier question better than the follow-up
FOLLOW_UP_MARGIN = 2.0
MOST_READ = 12  # by the cross-encoder
MOST_LISTED = 6
MOST_REFERRED = 4
LONGEST_FACTUAL = 25  # words

_FACTUAL = re.compile(r"\b(?:what|which|who|whom|when|where|how m(?:any|uch))\b", re.IGNORECASE)
_YEAR = re.compile(r"1[1-9]\d\d|20\d\d")
_ASKS_FOR_A_NEGATIVE = {"not", "never"}
_CONDITIONS = {"if", "unless", "when"}
_NEGATIVE = re.compile(
    r"n['’]t\b|\b(?:no|not|cannot|never|none|neither|nor|without|except\w*|exclu\w+|exempt\w*|unless|only|void"
    r"|prohibit\w*|forbid\w*|ban(?:s|ned)?|fail\w*|lack\w*|refus\w+|other than|non-?\w+|un\w+(?:ed|ble))\b",
    re.IGNORECASE,
)


def read(asked: Asked) -> ToolResult:
    if not asked.found.relevant:
        return asked.absent()
    if miss := near_miss(asked.question, asked.found, asked.sources):
        return asked.unsure(asked.hits[:3], miss)
    return asked.answered(quotes_for(asked.found, asked.sources))


def quotes_for(found: Found, sources: Sequence[Source]) -> list[Quote]:
    """A clause that is asked for by number comes whole, and each part of a question has its quotes."""
    if found.asked_for:
        return [quote for source in sources[: found.asked_for] for quote in quotes_in(source)]
    hits = sources[: len(found.passages)]
    most = MOST_QUOTES if len(found.plans) == 1 else 1
    chosen = []
    for earlier, question in _as_asked(found):
        best = choose_quotes(question, hits, found.scorer, most, earlier)
        cells = [] if earlier else [_named_cell(quote, question) for quote in best if quote.said]
        chosen += list(filter(None, cells)) or best
    for source in sources:
        if (source.link or "").startswith(REFERRED_TO):
            chosen += _referred_to(source, chosen)
    return list({(quote.source.n, quote.start): quote for quote in chosen}.values())


def near_miss(question: str, found: Found, sources: Sequence[Source]) -> str | None:
    """Why sources on the question's subject plainly do not answer it. A model judges this for itself."""
    words = tokens(question)
    if (
        found.asked_for
        or len(found.plans) > 1
        or len(words) > LONGEST_FACTUAL
        or not _FACTUAL.search(question)
    ):
        return None
    held = set(tokens(" ".join(f"{source.document} {source.section} {source.text}" for source in sources)))
    # Other numbers may be the user's own case: "the fee for 250 euros".
    absent = [word for word in words if _YEAR.fullmatch(word) and word not in held]
    if absent and not named_pages(question):
        return f"The nearest passages do not mention {absent[0]}."
    if _ASKS_FOR_A_NEGATIVE.intersection(words) and _CONDITIONS.isdisjoint(words[1:]):
        best = choose_quotes(question, sources, found.scorer, most=1)
        if not any(_NEGATIVE.search(f"{quote.source.section} {quote.text}") for quote in best):
            return "The nearest passages say what is so, but not what is not."
    return None


def choose_quotes(
    question: str,
    sources: Sequence[Source],
    scorer: Scorer | None,
    most: int = MOST_QUOTES,
    earlier: str = "",
) -> list[Quote]:
    """The best first, each followed by those from the same passage in their own order.

    `earlier` is what was asked before, if the question leans on it.
    """
    documents = dict(enumerate(dict.fromkeys(source.document for source in sources)))
    if named := pointed_at(question, documents):
        # Its name says where to look. Every sentence that repeats the name would seem to fit.
        meant = {documents[place] for place in named.contents}
        question, sources = named.rest, [source for source in sources if source.document in meant]
    candidates = list(
        {quote.text: quote for source in reversed(sources) for quote in quotes_in(source)}.values()
    )
    if earlier:
        scores, margin = _follow_up_scores(question, earlier, candidates, scorer), FOLLOW_UP_MARGIN
    else:
        scores, margin = _scores(question, candidates, scorer), MARGIN
    ranked = sorted(zip(scores, candidates, strict=True), key=lambda pair: -pair[0])
    chosen: list[Quote] = []
    for score, quote in ranked:
        length = sum(len(each.text) for each in [*chosen, quote])
        if chosen and (score < ranked[0][0] - margin or len(chosen) >= most):
            break
        if not chosen or length <= LENGTH:
            chosen += [each for each in _with_its_list(quote) if each not in chosen]
    order = list(dict.fromkeys(quote.source.n for quote in chosen))
    return sorted(chosen, key=lambda quote: (order.index(quote.source.n), quote.start))


def _named_cell(quote: Quote, question: str) -> Quote | None:
    """The one cell of a row, if the question names the row and the whole name of that column alone."""
    found = ((table, row) for table in tables_in(quote.source.text) for row in table.rows)
    table, row = next((each for each in found if each[1].start == quote.start), (None, None))
    if not (table and row) or len(cells := table.named_cells(row)) < 3:
        return None
    asked = set(terms(question))
    names = [set(terms(name)) for name, _ in cells]
    named = [place for place in range(1, len(cells)) if names[place] and names[place] <= asked]
    label = set(terms(cells[0][1]))
    if len(named) != 1 or not (label and label <= asked):
        return None
    (place,) = named
    others = set().union(*names[1:place], *names[place + 1 :]) - names[place]
    if not cells[place][1] or set(terms(cells[place][1])) & asked or others & (asked - label):
        return None
    return Quote(quote.source, *row.span(place), table.say(row, place))


def _as_asked(found: Found) -> list[tuple[str, str]]:
    """Each part of the question as the earlier questions that it leans on, and the user's own words."""
    is_follow_up = bool(found.plans[0].earlier)
    return [(plan.earlier, plan.own) if is_follow_up else ("", plan.whole) for plan in found.plans]


def _scores(question: str, candidates: Sequence[Quote], scorer: Scorer | None) -> list[float]:
    scores = _by_words(question, candidates)
    return _with_fit(question, candidates, scores, scorer, _likeliest(scores))


def _follow_up_scores(
    question: str, earlier: str, candidates: Sequence[Quote], scorer: Scorer | None
) -> list[float]:
    """The earlier question tells whose sentences are meant, but its own answer is not asked for again."""
    texts = question, f"{earlier} {question}", earlier
    words = [_by_words(text, candidates) for text in texts]
    subject = [
        SUBJECT_WEIGHT * share for share in _on_subject(earlier, [quote.source for quote in candidates])
    ]
    read = _likeliest([sum(parts) for parts in zip(words[0], words[1], subject, strict=True)])
    fits = [_with_fit(text, candidates, some, scorer, read) for text, some in zip(texts, words, strict=True)]
    scores = [
        (1 - JOINED_SHARE) * own
        + JOINED_SHARE * joined
        - REPEAT_COST * (before - own if before > own else 0)
        + on_subject
        for own, joined, before, on_subject in zip(*fits, subject, strict=True)
    ]
    if scores and only_names_something(question):
        # "And the Vell viaduct?" may put the earlier question to another subject. Its answer comes too.
        best = scores.index(max(scores))
        beside = [
            place for place, quote in enumerate(candidates) if quote.source.n == candidates[best].source.n
        ]
        shares = _shares(earlier, [candidates[place].text for place in beside])
        if subject[best] < max(subject) and max(shares) > 0:
            scores[beside[shares.index(max(shares))]] = scores[best]
    return scores


def _on_subject(earlier: str, sources: Sequence[Source]) -> list[float]:
    """From 0 to 1: half for how well each one's document fits the earlier question, half for its section."""
    shares = _shares(earlier, [f"{source.document} {source.section} {source.text}" for source in sources])
    best: dict[tuple[str, ...], float] = {}
    for source, share in zip(sources, shares, strict=True):
        for part in (source.document_id,), (source.document_id, source.section):
            best[part] = max(share, best.get(part, 0))
    return [
        (best[(source.document_id,)] + best[source.document_id, source.section]) / 2 for source in sources
    ]


def _by_words(question: str, candidates: Sequence[Quote]) -> list[float]:
    shares = _shares(question, [quote.text for quote in candidates])
    first = min((quote.source.n for quote in candidates), default=1)
    return [
        WORDS_WEIGHT * share - RANK_COST * (quote.source.n - first)
        for quote, share in zip(candidates, shares, strict=True)
    ]


def _shares(question: str, texts: Sequence[str]) -> list[float]:
    """How much of the question's words each text has, from 0 to 1. A rare word counts for more."""
    held = {text: set(terms(text)) for text in set(texts)}
    holders = Counter(term for found in held.values() for term in found)
    rarity = {
        term: math.log(1 + len(held) / holders[term]) for term in query_terms(question) if term in holders
    }
    total = sum(rarity.values()) or 1
    return [sum(weight for term, weight in rarity.items() if term in held[text]) / total for text in texts]


def _likeliest(scores: Sequence[float]) -> list[int]:
    return sorted(range(len(scores)), key=lambda place: -scores[place])[:MOST_READ]


def _with_fit(
    question: str,
    candidates: Sequence[Quote],
    scores: Sequence[float],
    scorer: Scorer | None,
    read: Sequence[int],
) -> list[float]:
    """Adds the cross-encoder's score. The candidates whose places are not in `read` drop out."""
    if scorer is None:
        return [MARGIN * score for score in scores]  # words alone must span the margin
    fits = dict(zip(read, scorer(question, [candidates[place].text for place in read]), strict=True))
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
