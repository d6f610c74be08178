"""The parts that a question names: a page, slide, clause, figure, statement, section or list of authors."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rag.retrieval.glossary import glossary, holds, needs_of, phrase_of
from rag.retrieval.moments import TIMES, named_times
from rag.retrieval.naming import KIND, named_pages
from rag.retrieval.provisions import Span, references_in
from rag.text.keywords import terms
from rag.tools.figures import statements_of
from rag.tools.gathering.units import CAPTIONED, caption_pattern
from rag.tools.quotes.units.lines import Title
from rag.tools.quotes.units.showing import Opened
from rag.tools.summaries.headings import without_number

SHORT_CLAUSE = 2500  # characters; up to this, it is shown whole for any question about it

_A_PART = re.compile(r"\b(?:section|chapter|clause|provision|slide|abstract|abschnitt|kapitel)s?\b", re.I)
_PAGE = re.compile(r"\b(?:pages?|slides?|pp?\.|seite|página) ?\d{1,4}\b(?: ?(?:-|–|to) ?\d{1,4})?", re.I)
_SHORTENED = re.compile(
    r"\b(?:summar|sum up|outline|structure|heading|gist|overview|tl;?dr|brief|short|(?:key|main) point)", re.I
)
_ONE_PART = r"(?:section|clause|provision|slide|paragraph|abstract)\b"
_SHOW = re.compile(
    rf"\b(?:show|quote|display|read|print|pull up)\b.{{1,80}}?\b{_ONE_PART}|\b{_ONE_PART}.{{1,80}}?\bsay\b",
    re.I,
)
_SHOW_ME = re.compile(r"(?:(?:please|can you|could you) ){0,2}(?:show|quote|display|print|pull up)\b", re.I)
_YEAR = re.compile(r"(?:19|20)\d\d")
_TERMS = frozenset(terms("terms"))  # "the payment terms" are under "Payment"
_AND = re.compile(r" and | & |, ", re.IGNORECASE)
# The words that ask for a part and say nothing of what is in it.
ASKING = frozenset(
    terms(
        "say said state provide show shown read quote give tell explain mean cover contain require text "
        "full whole entire exactly please pull bring open display see look need want get print list "
        "content depict illustrate describe caption page slide section chapter clause provision "
        "wording name find paragraph guide "
        "up out cover title front first last final consolidated whats zeige zeig steht "
        + re.sub(r"\W", " ", KIND)
    )
)
_SPEECH = (
    "recording video audio lecture talk meeting call interview podcast episode subtitles speaker lecturer "
    "discuss speak spoken hear play mention happen mark time around gesagt"
)


class Part(NamedTuple):
    name: str  # such as "page 4"
    spans: Sequence[Span]  # none if the document has it only for other years


def rest_of(question: str, document: Opened, *said: str) -> set[str]:
    """The question's terms that neither ask, nor name the document, nor are among those `said`."""
    about = document.about
    names = [re.sub(r"[_.]", " ", document.record.name), about.title or "", about.kind or "", *about.names]
    return (
        set(terms(question))
        - ASKING
        - set(terms(" ".join([*names, *said, *document.asked.context.named_as])))
    )


def numbered_in(question: str) -> list[str]:
    """The parts that it gives by number, as it writes them."""
    clauses = [reference.written for reference in references_in(question, is_question=True)]
    return [*_PAGE.findall(question), *clauses, *(found[0] for found in CAPTIONED.finditer(question))]


def is_to_be_shown(question: str) -> bool:
    """A page or a section is better read than shortened, unless that is asked for in so many words."""
    is_short = 0 < len(named_pages(question)) <= 2 or bool(CAPTIONED.search(question))
    return (is_short or bool(_SHOW.search(question))) and not _SHORTENED.search(question)


def numbered(question: str, document: Opened) -> Iterator[Part]:
    """Nothing for a question about one thing on a page or in a long clause, which is for the reader."""
    written = numbered_in(question)
    rest = rest_of(question, document, *written)
    is_bare = not rest
    if is_bare and (pages := named_pages(question)):
        is_deck = document.about.kind == "slides"
        for page in sorted({document.record.pages if page < 0 else page for page in pages}):
            if held := [line for line in document.lines.all if line.block.page == page]:
                yield Part(f"{'slide' if is_deck else 'page'} {page}", [(held[0].start, held[-1].end)])
    for reference in references_in(question, is_question=True):
        span = document.asked.context.kit.search.provisions(document.record).clause(reference)
        text = document.lines.text[slice(*span)] if span else ""
        if span and (is_bare or (len(text) <= SHORT_CLAUSE and rest.intersection(terms(text)))):
            yield Part(reference.written, [span])
    for word, number in CAPTIONED.findall(question) if is_bare else ():
        if spans := _captioned(document, word, number):
            yield Part(f"{word} {number}", spans)


def spoken(question: str, document: Opened) -> Iterator[Part]:
    """What is said at a time, if the question asks for no more than that."""
    if not rest_of(TIMES.sub(" ", question), document, _SPEECH):
        for stretch in named_times(question, document.record.seconds or 0):
            held = [line for line in document.lines.all if stretch.holds(line.block.seconds)]
            yield Part(f"speech at {stretch.name}", [(held[0].start, held[-1].end)] if held else [])


def statements(question: str, document: Opened) -> Iterator[Part]:
    lines = needs_of(question).lines
    if not lines or any(line.name for line in lines):
        return
    held = statements_of(document.asked.context, document.record)
    for name in (line.statement for line in lines):
        passages = held[name].passages if name in held else ()
        if not (span := (passages[0].start, passages[-1].end) if passages else _headed(document, name)):
            continue
        within = document.lines.within(span)
        rows = [line for line in within if line.block.kind == "row"]
        titles = [x for x in within if rows and x.block.kind == "heading" and x.start < rows[0].start]
        heads = " ".join(line.text for line in within if line.block.kind != "row" or line in rows[:1])
        rest = rest_of(re.sub(r"(?i)\bFY ?(?=\d{4})|\bfiscal\b", " ", question), document, name, heads)
        rest -= set(terms("profit loss P&L year latest")).union(*glossary().titles.get(name, ()))
        if rows and all(_YEAR.fullmatch(term) for term in rest) and rest:
            yield Part(f"{name} for {min(rest)}", [])
        elif rows and not rest:
            yield Part(f"the {name}", [((titles or rows)[-1 if titles else 0].start, rows[-1].end)])


def _headed(document: Opened, statement: str) -> Span | None:
    """A statement with too few rows to be told by them, under a heading that says little but its name."""
    for title in document.lines.titles.values():
        words = phrase_of(without_number(title.text))
        if any(holds(words, x) and len(words) <= len(x) + 1 for x in glossary().titles.get(statement, ())):
            span = document.lines.under(title)
            if span[1] - span[0] <= SHORT_CLAUSE:
                return span
    return None


def titled(question: str, document: Opened, wants_all: bool) -> Iterator[Part]:
    """The section whose title says all that is asked, in the question's words or in the glossary's."""
    is_named, is_paper = bool(_A_PART.search(question)), document.about.kind == "paper"
    is_shown = bool(_SHOW_ME.match(question)) and not any(line.name for line in needs_of(question).lines)
    least = 1 if is_named or wants_all or is_paper else 3  # "Show the…" needs the very title
    if least > 1 and not is_shown:
        return
    asked, rest = set(terms(question)), rest_of(question, document)
    rest = rest - _TERMS or rest
    is_general = is_named or len(rest) <= (3 if is_paper else 2)
    topics = {x for x in needs_of(question).topics if is_general and x.kind == document.about.kind}

    def fit(title: Title) -> int:
        words = without_number(title.text)
        own, halves = set(terms(words)), [set(terms(half)) - ASKING for half in _AND.split(words)]
        if rest and any(rest <= each <= asked for each in (own - ASKING, *halves)):
            return 3
        if rest and rest <= own and (is_named or (wants_all and len(own) <= len(rest) + 1)):
            return 2
        if is_named and not rest and own - ASKING and own <= asked:  # the document's title has the word too
            return 2
        return int(bool(topics) and len(own) <= 3 and not topics.isdisjoint(needs_of(words).topics))

    lines = document.lines
    fits = [(fit(title), title) for title in lines.titles.values()]
    # An entry in a table of contents has nothing under it.
    found = [
        (worth, title) for worth, title in fits if worth >= least and lines.under(title)[1] > title.end + 20
    ]
    if found:
        title = max(found, key=lambda pair: (pair[0], lines.all[pair[1].line].text[0].isdigit()))[1]
        span = lines.under(title)
        if span[1] - span[0] < len(lines.text) - 1 and (
            is_named or is_paper or span[1] - span[0] <= SHORT_CLAUSE
        ):
            yield Part(f"“{title.text}”", [span])


def authors(question: str, document: Opened) -> Iterator[Part]:
    """The lines between a paper's title and its abstract."""
    names = document.about.roles.get("Authors", "").split("; ")
    asks = any(topic.kind == "paper" and not topic.wording for topic in needs_of(question).topics)
    if asks and names[0] and not rest_of(question, document, "authors wrote written affiliation"):
        front = document.lines.all[:40]
        end = next((at for at, line in enumerate(front) if len(line.text) > 500), len(front))
        if held := [x for x in front[:end] if any(name in x.text for name in document.about.names)]:
            yield Part("the authors", [(held[0].start, held[-1].end)])


def _captioned(document: Opened, word: str, number: str) -> list[Span]:
    """A figure's caption, or a table with its caption."""
    lines, caption = document.lines, caption_pattern(word, number)
    for place, line in enumerate(lines.all):
        if line.block.kind == "row" or not (found := caption.search(line.text)) or "...." in line.text:
            continue
        spans = [(line.start + found.start(), lines.paragraph(place)[1])]
        for step in (-1, 1) if word.lower().startswith("tab") else ():
            at = place
            while 0 <= at + step < len(lines.all) and lines.all[at + step].block.kind == "row":
                at += step
            beyond = lines.all[at + step].text if 0 <= at + step < len(lines.all) else ""
            # Between two tables, the one that has another caption beyond it may be that one's.
            if at != place and (len(spans) == 1 or not CAPTIONED.match(beyond)):
                first, last = sorted((at, place + step))
                spans[1:] = [(lines.all[first].start, lines.all[last].end)]
        return spans
    return []
