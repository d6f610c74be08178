"""Answers from running text: the reader's span in the sentence that holds it, or else why there is none."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rag.errors import Unavailable
from rag.models.encoders.reader import Reader
from rag.retrieval.links import REFERRED_TO
from rag.retrieval.naming import named_pages
from rag.retrieval.provisions import references_in
from rag.retrieval.queries import Queries
from rag.retrieval.ranking import Scorer
from rag.retrieval.search import Found
from rag.text.language import foreign_language
from rag.tools.base import ToolResult
from rag.tools.quotes import odds, units
from rag.tools.quotes.asked import Asked
from rag.tools.quotes.candidates import Candidate, candidates
from rag.tools.quotes.kinds import is_of_another_kind
from rag.tools.quotes.mentions import Wording, is_a_code_for_a_person, unmentioned, whole
from rag.tools.quotes.neighbours import doubted
from rag.tools.quotes.parts import (
    Attempt,
    abouts,
    asks_for_a_span,
    attempts,
    by_words,
    two_things,
    within_named,
)
from rag.tools.quotes.quote import Quote, quotes_in
from rag.tools.quotes.spoken import said_about
from rag.types import Source

# Logits of the fitted model.
ABSENT = -2.0  # below this not even the closest passages are offered
AS_GOOD = 1.0  # a sentence that is so little behind the best is shown too
LEAST_MARGIN = -3.0  # the reader's, for its span to be given as the short answer
MOST_SHOWN = 3
MOST_REFERRED = 4
LONGEST_VALUE = 160  # characters

_ITEM = re.compile(r"\(?[a-z]{1,3}\) |[-•*] ")

NO_READER = "There is no short answer, and a near miss may pass for an answer."
DIFFER = "More than one document answers this. Name the one that you mean."


@dataclass(frozen=True)
class Finding:
    """For one part of a question. Without quotes it is not answered."""

    quotes: Sequence[Quote] = ()
    value: str | None = None
    nearest: Sequence[Source] = ()
    notices: Sequence[str] = ()


def read(asked: Asked) -> ToolResult:
    reader, lacking = _reader(asked)
    plans = asked.found.plans
    findings = [_find(asked, plan, reader) for plan in plans]
    notices = list(dict.fromkeys(notice for each in findings for notice in each.notices))
    if not any(each.quotes for each in findings):
        if clauses := asked.sources[: asked.found.asked_for]:
            return asked.answered([quote for source in clauses for quote in quotes_in(source)])
        if mentions := said_about(asked):
            return mentions
        nearest = {source.n: source for each in findings for source in each.nearest}
        return asked.unsure(list(nearest.values()), *notices) if nearest else asked.absent(*notices)
    notices += [
        f"No answer was found to “{x.own}”." for x, y in zip(plans, findings, strict=True) if not y.quotes
    ]
    joined = _together(findings)
    widened = [each for quote in joined.quotes for each in units.widened(asked, quote)]
    widened += [each for source in asked.sources for each in _referred_to(source, widened)]
    shown = {(quote.source.n, quote.start): quote for quote in widened}
    return asked.answered(list(shown.values()), joined.value, *notices, *lacking)


def choose_quotes(
    question: str, sources: Sequence[Source], scorer: Scorer | None, most: int = 1
) -> list[Quote]:
    """The likeliest sentences, whether or not they answer."""
    question, sources, *_ = within_named(question, sources)
    found = candidates(question, sources, scorer)
    return [each.quote for each in sorted(found, key=lambda x: -odds.UNREAD.rank(x.signals))[:most]]


def weights_for(question: str, found: Found, is_read: bool) -> odds.Weights:
    if not is_in_english(found):
        return odds.ACROSS if is_across(question, found) else odds.FOREIGN
    if not is_read:
        return odds.UNREAD
    return odds.SPAN if asks_for_a_span(question) else odds.SENTENCE


def scorer_for(found: Found) -> Scorer | None:
    return found.scorer if is_in_english(found) else found.multilingual


def is_in_english(found: Found) -> bool:
    return found.english and not found.across


def is_across(question: str, found: Found) -> bool:
    """The search also takes a passage for another language if it merely shares few words."""
    return found.across and foreign_language(question) != foreign_language(found.passages[0].text[:300])


def _reader(asked: Asked) -> tuple[Reader | None, list[str]]:
    """An answer does not wait for its download."""
    if not is_in_english(asked.found):
        return None, []
    try:
        reader = asked.context.kit.encoders.reader(download=False)
    except Unavailable as error:
        return None, [f"{error.message} {NO_READER}"]
    return reader, [] if reader else [f"READER_MODEL is off. {NO_READER}"]


def _find(asked: Asked, plan: Queries, reader: Reader | None) -> Finding:
    dated = asks_for_a_span(plan.own) and not named_pages(plan.own)
    if name := unmentioned(plan.own, asked.sources, years=dated):
        return Finding(notices=[f"The nearest passages do not mention {name}."])
    things = [
        _tried(asked, Attempt(each, by_words(each, asked.hits)), reader) for each in two_things(plan.own)
    ]
    if things and all(each.quotes for each in things):
        return _together(things)
    failed = []
    for attempt in attempts(asked, plan):
        if (finding := _tried(asked, attempt, reader)).quotes:
            if finding.value or not attempt.as_asked:
                return finding
            plain = _tried(asked, attempt._replace(question=attempt.as_asked), reader)
            return plain if plain.value and plain.quotes[0] in finding.quotes else finding
        failed.append(finding)
    return failed[-1]


def _tried(asked: Asked, attempt: Attempt, reader: Reader | None) -> Finding:
    found, scorer = asked.found, scorer_for(asked.found)
    weights = weights_for(attempt.question, found, bool(reader))
    titles = _titles(asked, attempt.sources)
    ranked = candidates(attempt.question, attempt.sources, scorer, reader, found.strength, titles=titles)
    if subject := Wording(attempt.subject, []):
        ranked = [x for x in ranked if subject.share(whole(x.quote.source, x.quote.text)) >= 1 / 2]
    ranked.sort(key=lambda each: -weights.rank(each.signals))

    def belief(candidate: Candidate) -> float:
        """The weights were fitted with a model's score. Without one, the search decides."""
        return weights.odds(candidate.signals) if scorer else 0 if found.relevant else ABSENT

    def stands(candidate: Candidate) -> bool:
        own = belief(candidate)
        return (doubted(asked, attempt, candidate, own) if scorer and is_in_english(found) else own) >= 0

    if not ranked or belief(best := ranked[0]) <= ABSENT:
        return Finding()
    if not stands(best) or is_a_code_for_a_person(
        attempt.question, best.span or "", whole(best.quote.source)
    ):
        return Finding(nearest=list({each.quote.source.n: each.quote.source for each in ranked}.values()))
    least = weights.rank(best.signals) - AS_GOOD
    good = [each for each in ranked if weights.rank(each.signals) >= least and belief(each) >= 0]
    good = list({each.quote.text: each for each in good[::-1]}.values())[::-1][:MOST_SHOWN]
    good = [each for each in good if each is best or stands(each)]
    documents = list(dict.fromkeys(each.quote.source.document_id for each in good))
    value = _value(best) if weights is odds.SPAN else None
    if value and is_of_another_kind(attempt.question, value):
        value = None
    if value:
        others = [each for each in good if each.quote.source.document_id != documents[0]]
        rivals = [each for each in others if _value(each) and each.differs_from(best)]
        if not rivals:
            return Finding([best.quote], value)
        return Finding([each.quote for each in (best, *rivals)], notices=[DIFFER])
    good.sort(
        key=lambda x: (documents.index(x.quote.source.document_id), x.quote.source.start + x.quote.start)
    )
    return Finding([each.quote for each in good])


def _titles(asked: Asked, sources: Sequence[Source]) -> dict[str, str]:
    """A slide seldom repeats what its deck is about."""
    return {key: x.title for key, x in abouts(asked, sources).items() if x.title and x.kind == "slides"}


def _value(candidate: Candidate) -> str | None:
    """The reader was not trained on tables. A list's lead-in, or any one item, is not the whole answer."""
    text = candidate.quote.text
    if text.endswith(":") and text[:-1].endswith((candidate.span or "").rstrip(":")):
        return None
    if _ITEM.match(text) and not candidate.signals.in_sentence:
        return None
    span = (candidate.span or "").strip(" ,;:")
    is_short = len(span) <= LONGEST_VALUE and any(char.isalnum() for char in span)
    return (
        span if is_short and candidate.signals.margin >= LEAST_MARGIN and not candidate.quote.said else None
    )


def _referred_to(source: Source, shown: Sequence[Quote]) -> list[Quote]:
    """The clause in this source, if a quote that is shown refers to it."""
    link = source.link or ""
    mention = link.removeprefix(REFERRED_TO)
    if mention == link or not any(mention in quote.text for quote in shown):
        return []
    quotes, label = quotes_in(source), references_in(mention, is_question=True)[0].label
    first = next((place for place, quote in enumerate(quotes) if quote.raw.startswith(label)), 0)
    return quotes[first : first + MOST_REFERRED]


def _together(findings: Sequence[Finding]) -> Finding:
    """A value for only some of the parts would pass for the whole answer."""
    values = [each.value for each in findings]
    value = "; ".join(dict.fromkeys(filter(None, values))) if all(values) else None
    notices = [notice for each in findings for notice in each.notices]
    return Finding([quote for each in findings for quote in each.quotes], value, notices=notices)
