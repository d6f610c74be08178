"""Makes cards with no language model: a definition without its term, or a fact without its figure."""

import math
import re
import tomllib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from rag.grounding.grammar import is_sentence
from rag.grounding.mentions import Date, Mention, Name, Quantity, mentions
from rag.reading.blocks import SECTION_SEPARATOR
from rag.reading.tables.rows import has_cells
from rag.text.language import FOREIGN_WORDS, IDEOGRAPH
from rag.text.units import any_of
from rag.text.words import FUNCTION_WORDS, tokens
from rag.tools.cards.drafts import Draft, gives_away, roots, topic_of
from rag.tools.quotes import Quote, quotes_in
from rag.tools.summaries.extracting import is_boilerplate
from rag.types import Card, Evidence, Passage, Sentence, Source

GAP = "_____"
LONGEST, LONGEST_TERM, MOST_FIGURES = 280, 4, 3  # characters of a card; words; figures in its sentence
FEWEST_WORDS = 4  # that carry meaning
OWN_GROUND = 12  # words, after which a sentence has something of its own to point at
LISTED = range(3, 7)  # points of a slide that are learnt as one list
DEFINITION, REMARK, FIGURE, YEAR, ITEM = 3.0, 1.8, 1.3, 1.1, 1.0  # worths

LEANING = 0.7  # of its worth, if a later word may point outside it

_WORDS = {
    name: frozenset(each.strip() for each in listed.split(","))
    for name, listed in tomllib.loads(Path(__file__).with_name("wording.toml").read_text("utf-8")).items()
}
_ABOUT = FUNCTION_WORDS | _WORDS["hedges"]
_ARTICLE = rf"(?i:(?:{any_of(_WORDS['articles'])}) |l['’])"
_TERM = r"[^\W\d_][\w'’-]{0,40}(?: [\w'’-]{1,40}){0,4}?(?: \([A-Z][\w-]{1,9}\))?"
_DEFINED = re.compile(
    rf"(?:(?:In|For|When) [\w -]{{3,40}}, )?(?P<article>{_ARTICLE})?(?:term )?[“\"„]?(?P<term>{_TERM})[”\"“]?"
    rf"(?: \([^()]{{1,80}}\))? (?:(?P<defines>{any_of(_WORDS['defines'])})|(?P<is>{any_of(_WORDS['is'])})) "
)
_NAMED = re.compile(
    rf"\b(?:{any_of(_WORDS['names'])}) {_ARTICLE}?[“\"„]?(?P<term>{_TERM})[”\"“]?(?:[.,;]| \()"
)
_DEFINED_IN_CHINESE = re.compile(r"(?P<term>\w{2,10}?)(?:是指|指的是|是一[种门个])")
_POINTS_IN_CHINESE = re.compile(r"^[他她它]|[这该此]|然而|但是|上述")
_POINT = re.compile(r"(?P<term>[^\W\d_][^:：=–—.,;!?]{1,50}?)(?:: |：| [=–—-] )(?P<meaning>\S.*)")
_LINE = re.compile(r"^[ \t·•▪◦●*–-]{0,8}(?:\d{1,2}[.)] )?(?P<text>[^\n]+)", re.MULTILINE)
_BRACKETS = re.compile(r"[(\[（][^()\[\]（）]{0,200}[)\]）]")
_CITES = re.compile(
    r"\bet al\b|\b(?:Table|Figure|Fig\.)|\b(?:Section|Appendix|Exhibit|Note|Item) [\dA-Z]|[§?!]"
)
_IS_WORKING = re.compile(r"^\w{1,20}(?: \w{1,20}){0,2}: |[=*]")  # a turn, a caption's part or a calculation
_JOINS = re.compile(r" (?:and|or|to|und|oder|bis|y|o|a|et|ou|à) (?:\w{1,5} )?|\w{0,2}[、至到和]")
_FILLER = re.compile(r"(?:(?:so|now|okay|ok|well|right|and|remember|um|uh),? ){1,4}", re.IGNORECASE)
_ITSELF = re.compile(r"\b[Tt]his (?:Agreement|Lease|Contract|Act|Policy)\b")
_NUMBERED = re.compile(r"(?:\(?(?:\d{1,2}(?:\.\d{1,2}){0,3}|[A-Za-z])[.)]|\d{1,2}\.\d{1,2}(?= [“\"])) +")


class Gap(NamedTuple):
    quote: Quote
    start: int  # in the quote's text
    end: int
    worth: float


def gap_cards(passages: Sequence[Passage], title: str, is_slides: bool) -> list[Draft]:
    """All that one document's passages give, a sentence once. They have not been checked."""
    sources = [Source(**dict(each) | {"n": 1}) for each in passages]
    whole = " ".join(each.text for each in passages).casefold()
    themes = Counter(root for each in passages for line in each.text.split(". ") for root in roots(line))
    whole_ones = (_unnumbered(quote) for each in sources for quote in quotes_in(each) if not quote.said)
    sentences = [
        each
        for each in whole_ones
        if (each.source.seconds or not each.text[:1].islower())
        and _stands_alone(each.text)
        and not is_boilerplate(each)
    ]
    gaps = [
        *_points(sources, is_slides),
        *(gap for each in sentences for gap in (*_definitions(each, whole), *_figures(each))),
        *(_lists(sources) if is_slides else ()),
    ]
    best: dict[str, Draft] = {}
    for quote, start, end, worth in gaps:
        text = quote.text
        front, back = text[:start][:1].upper() + text[1:start] + GAP + text[end:], text[start:end]
        if len(text) > LONGEST or gives_away(front, back):
            continue
        said = roots(text)  # a sentence on what the text keeps coming back to, and a short one
        worth *= 1 + sum(math.log(min(themes[each], 20) or 1) for each in said) / (len(said) + 4)
        worth *= 1 - len(text) / (3 * LONGEST)
        worth *= 1 if _WORDS["pronouns"].isdisjoint(tokens(text)) else LEANING
        if text not in best or worth > best[text].worth:
            card = Card(kind="gap", front=front, back=back, topic=topic_of(quote.source, title, front, back))
            evidence = Evidence(n=1, start=quote.start, end=quote.end, text=quote.raw)
            sentence = Sentence(
                text=text, citations=[1], verdict="supported", is_quote=True, score=1.0, evidence=[evidence]
            )
            best[text] = Draft(card, sentence, [quote.source], worth)
    return list(best.values())


def _unnumbered(quote: Quote) -> Quote:
    found = _NUMBERED.match(quote.raw) or re.match(r"[·•▪◦●*–-] ", quote.raw)
    found = found or (_FILLER.match(quote.raw) if quote.source.seconds else None)
    return replace(quote, start=quote.start + found.end()) if found else quote


def _stands_alone(text: str) -> bool:
    if not re.search(r"[.。][\"”’)]?$", text):
        return False
    words = re.findall(r"[\w'’]+", _ITSELF.sub("the text", text))
    lower = [word.lower().replace("’", "'") if word != "US" else word for word in words]
    if len(roots(text)) < FEWEST_WORDS or _CITES.search(text) or _POINTS_IN_CHINESE.search(text):
        return False
    # Late in a definition, "those" points back into it.
    pointing = lower[:OWN_GROUND] if _DEFINED.match(text) else lower
    if _WORDS["opens"] & {lower[0], " ".join(lower[:2])} or _WORDS["points"] & {*pointing}:
        return False
    if _WORDS["speakers"] & {*lower} or text.count('"') % 2 or text.count("(") != text.count(")"):
        return False
    # A pronoun needs a subject before it, which an opening such as "In May 1900," is not.
    opening = len(text.partition(", ")[0].split())
    opening = opening if opening <= OWN_GROUND and ", " in text and lower[0] not in _WORDS["articles"] else 0
    return _WORDS["pronouns"].isdisjoint(lower[: max(4, opening + 2)])


def _is_term(term: str) -> bool:
    words = _BRACKETS.sub("", term).lower().split()
    idle = (FUNCTION_WORDS | FOREIGN_WORDS | _WORDS["articles"]) - _WORDS["joiners"]
    return (
        0 < len(words) <= LONGEST_TERM
        and not _WORDS["labels"].issuperset(words)
        and _WORDS["joiners"].isdisjoint([words[0], words[-1]])
        and (idle | _WORDS["vague"] | _WORDS["points"] | _WORDS["pronouns"]).isdisjoint(words)
        and not any(word[0].isdigit() or word.endswith(("'s", "’s")) for word in words)
    )


def _definitions(quote: Quote, whole: str) -> Iterator[Gap]:
    text = quote.text
    if (found := _DEFINED.match(text)) and _is_term(term := found["term"]):
        meaning = tokens(text[found.end() :])
        # "Prices are rising" and "The roof is a worry" define nothing.
        is_kind = not _WORDS["narrows"].isdisjoint(meaning[1:6]) and len(meaning) > FEWEST_WORDS
        if found["is"] in ("is a", "is an") and (found["article"] or "").lower() in ("a ", "an "):
            is_kind = len(meaning) > FEWEST_WORDS  # "A … is a …" speaks of all of its kind
        if " " not in (found["is"] or " "):
            if found["is"] == "is":  # "Chalk is soft rock that …", but not "Evidence is clear that …"
                is_noun = (
                    not {"that", "which"}.isdisjoint(meaning[2:5]) and meaning[0] not in _WORDS["degrees"]
                )
            else:
                is_noun = any(x[-1] in "sn" for x in meaning[:3])
            is_kind = is_kind and meaning[0] not in FUNCTION_WORDS and is_noun
            is_kind = is_kind and not (meaning[0].endswith(("ed", "ing", "ly")) or found["article"])
            is_kind = is_kind and meaning[0] not in _WORDS["articles"]
        is_theme = term.casefold() in quote.source.section.casefold() or whole.count(term.casefold()) > 1
        is_general = (found["article"] or "").lower() != "the " and not (found["is"] or "").startswith("was")
        if found["defines"] or (is_kind and is_general):
            yield Gap(quote, *found.span("term"), DEFINITION)
        elif is_kind and (is_theme or found["is"] == "is the"):
            yield Gap(quote, *found.span("term"), REMARK)
    found = _NAMED.search(text)
    meant = text[: found.start()] if found else ""
    if found and _is_term(found["term"]) and len(roots(meant)) >= FEWEST_WORDS - 1 and "also" not in meant:
        yield Gap(quote, *found.span("term"), DEFINITION)
    if found := _DEFINED_IN_CHINESE.match(text):
        yield Gap(quote, *found.span("term"), DEFINITION)


def _figures(quote: Quote) -> Iterator[Gap]:
    found = [each for each in mentions(quote.text) if not isinstance(each, Name)]
    # Of "1361 and 1528" or "5 to 7", one half says little.
    paired = {
        x
        for pair in pairwise(found)
        if _JOINS.fullmatch(quote.text, pair[0].end, pair[1].start)
        for x in pair
    }
    if len(found) <= MOST_FIGURES and not _IS_WORKING.search(quote.text):
        for each in found:
            if each not in paired and (worth := _worth(each, quote.text)):
                yield Gap(quote, each.start, each.start + len(each.text), worth / len(found) ** 0.3)


def _worth(figure: Mention, text: str) -> float:
    """0 for a reference, a part of a name or a range, an aside, or a number that counts nothing."""
    before, after = text[: figure.start], text[figure.start + len(figure.text) :]
    is_unspaced = bool(IDEOGRAPH.search(text))
    if (
        any(each.start() < figure.start < each.end() for each in _BRACKETS.finditer(text))
        or (not is_unspaced and (before[-1:].strip(' “"') or re.match(r"[\w/–—-]|[.:,]\d| [–-] ", after)))
        or _WORDS["references"].intersection(tokens(before)[-1:])
    ):
        return 0
    if isinstance(figure, Date):
        return YEAR if figure.year else 0
    if not isinstance(figure, Quantity) or figure.vague:
        return 0
    if re.match(r"one [^(]|\w+-[^\W\d]+$", figure.text) and figure.unit:  # "at one point", "a four-year plan"
        return 0
    if figure.unit or figure.scale > 1:
        return FIGURE
    if figure.is_year:
        return YEAR
    last = (before.split() or [" "])[-1]
    is_numbered = (last[0].isupper() and last.lower() not in _ABOUT) or last in _WORDS[
        "articles"
    ]  # "Apollo 11", "the 3 others"
    counted = re.match(r" ([^\W\d_]{3,})", after)
    is_count = (
        counted and counted[1] not in FUNCTION_WORDS and figure.written > 2 and figure.text[0].isdigit()
    )
    return ITEM if is_count and not is_numbered else 0


def _lines(source: Source) -> list[Quote]:
    headings = source.section.split(SECTION_SEPARATOR)
    lines = (Quote(source, *found.span("text")) for found in _LINE.finditer(source.text))
    return [
        each
        for each in lines
        if each.text and each.text not in headings and not (has_cells(each.raw) or is_boilerplate(each))
    ]


def _points(sources: Sequence[Source], is_slides: bool) -> Iterator[Gap]:
    """ "Term: meaning". A label that comes again is a speaker's or a form's."""
    points = [(x, found) for each in sources for x in _lines(each) if (found := _POINT.fullmatch(x.text))]
    labels = Counter(term for _, term in {(quote.text, found["term"]) for quote, found in points})
    for quote, found in points:
        term, meaning = found["term"], found["meaning"]
        if labels[term] > 1 or not _is_term(term) or _CITES.search(meaning) or meaning.endswith(":"):
            continue
        figure = next((each for each in mentions(meaning) if not isinstance(each, Name)), None)
        words = tokens(meaning)
        if figure and len(meaning[: figure.start].split()) <= 1:
            if isinstance(figure, Quantity) and (is_slides or figure.unit) and not figure.vague:
                start = found.start("meaning") + figure.start
                if not re.match(r"[\w/–-]|[.:,]\d", meaning[figure.end :]):
                    yield Gap(quote, start, start + len(figure.text), FIGURE)
        elif len(roots(meaning)) >= 3 and not (_WORDS["pronouns"] | _WORDS["points"]) & {words[0]}:
            is_named = all(word[0].isupper() for word in meaning.split() if len(word) > 3)  # a subtitle
            is_remark = (
                meaning[0].isupper() and is_sentence(meaning) and not is_slides
            )  # under a run-in heading
            if not (is_named or is_remark) and _WORDS["speakers"].isdisjoint(words):
                yield Gap(quote, *found.span("term"), DEFINITION)


def _lists(sources: Sequence[Source]) -> Iterator[Gap]:
    """A slide's few short points under its title, with one left out."""
    for source in sources:
        title = source.section.rpartition(SECTION_SEPARATOR)[2]
        lines = _lines(source)
        items = [
            x for x in lines if not re.search(r"[\d:.,;?!]", x.text) and len(x.text.split()) <= LONGEST_TERM
        ]
        is_whole = len(items) in LISTED and items == lines[: len(items)] and len(lines) - len(items) <= 1
        if is_whole and title and not (_WORDS["vague"] | _WORDS["labels"]).issuperset(tokens(title)):
            said = f"{title}: {'; '.join(each.text for each in items)}"
            quote, start = Quote(source, items[0].start, items[-1].end, said), len(title) + 2
            for each in items:
                is_hinted = roots(each.text) & roots(said[:start] + said[start + len(each.text) :])
                if _is_term(each.text) and not is_hinted:
                    yield Gap(quote, start, start + len(each.text), ITEM)
                start += len(each.text) + 2
