"""The sentences that might answer a question, each with what the models and the words say of it."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from rag.models.encoders.reader import Answer, Reader
from rag.reading.blocks import SECTION_SEPARATOR
from rag.reading.tables.rows import has_cells
from rag.retrieval.ranking import Scorer
from rag.text.words import tokens
from rag.tools.quotes.mentions import Wording, about_another, whole
from rag.tools.quotes.odds import Signals
from rag.tools.quotes.quote import Quote, quotes_in
from rag.types import Source

MOST_READ = 3  # passages, by the reader
MOST_SCORED = 10  # sentences, by the cross-encoder
READERS_CHOICE = 4  # of those
LONGEST_HEADING = 6  # words
LOWEST_MARGIN = -16.0

_NEGATIVE = re.compile(
    r"n['’]t\b|\b(?:no|not|cannot|never|none|neither|nor|without|except\w*|exclu\w+|exempt\w*|unless|only|void"
    r"|prohibit\w*|forbid\w*|ban(?:s|ned)?|fail\w*|lack\w*|refus\w+|other than|non-?\w+|un\w+(?:ed|ble))\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Candidate:
    quote: Quote
    signals: Signals
    span: str | None  # the reader's answer, if it read the sentence

    def differs_from(self, other: "Candidate") -> bool:
        one, another = (set(tokens(each.span or "")) for each in (self, other))
        return not (one <= another or another <= one)


@dataclass(frozen=True)
class _Line:
    quote: Quote
    place: int  # of its passage
    heading: str  # the nearest above it
    before: str  # the sentence before it
    title: str  # of its document, if its sentences lean on that

    @property
    def headed(self) -> str:
        return " ".join(filter(None, (self.title, self.heading, self.quote.text)))


def candidates(
    question: str,
    sources: Sequence[Source],
    scorer: Scorer | None,
    reader: Reader | None = None,
    strength: float = 0.0,
    most_read: int = MOST_READ,
    titles: Mapping[str, str] | None = None,
) -> list[Candidate]:
    """`sources` are in order of likelihood, and `strength` is their search's. `titles` are by document."""
    titles = titles or {}
    wording = Wording(question, sources)
    passages = [
        list(_lines(question, source, place, titles.get(source.document_id, "")))
        for place, source in enumerate(sources)
    ]
    passages = list(filter(None, passages))
    spans: dict[int, Answer] = {}
    if reader:
        read = passages[:most_read]
        texts = [_as_read(lines) for lines in read]
        answered = reader.read_sentences(question, [[text for text, _ in parts] for parts in texts])
        for parts, answers in zip(texts, answered, strict=True):
            spans |= {id(line): answer for (_, line), answer in zip(parts, answers, strict=True) if line}
    usable = [line for lines in passages for line in lines if _may_answer(line.quote, wording)]
    lines = list({(line.quote.source.document_id, line.headed): line for line in usable[::-1]}.values())[::-1]
    by_reader = sorted((line for line in lines if id(line) in spans), key=lambda x: -spans[id(x)].margin)
    by_words = sorted(lines, key=lambda line: line.place / 6 - wording.rare_share(line.headed))
    chosen = list({id(line): line for line in (*by_reader[:READERS_CHOICE], *by_words)}.values())
    if not (chosen := chosen[:MOST_SCORED]):
        return []
    fits = scorer(question, [line.headed for line in chosen]) if scorer else [0.0] * len(chosen)
    margins = [max(spans[id(x)].margin, LOWEST_MARGIN) if id(x) in spans else LOWEST_MARGIN for x in chosen]
    unknown = 1 - wording.share(" ".join(map(whole, sources)))
    words = tokens(question)
    is_negative = bool({"not", "never"} & {*words}) and {"if", "unless", "when"}.isdisjoint(words[1:])
    found = []
    for line, fit, margin in zip(chosen, fits, margins, strict=True):
        passage, span = f"{line.title} {whole(line.quote.source)}", spans.get(id(line))
        missing = wording.missing(passage)
        signals = Signals(
            margin=margin,
            margin_behind=max(margins) - margin,
            fit=fit,
            fit_behind=max(fits) - fit,
            place=math.log1p(line.place),
            strength=min(strength, 0.8),
            in_sentence=wording.share(line.headed),
            rare_in_sentence=wording.rare_share(line.headed),
            in_two=wording.share(f"{line.before} {line.headed}"),
            in_passage=wording.share(passage),
            unknown=unknown,
            name_missing=not missing.isdisjoint(wording.names),
            number_missing=not missing.isdisjoint(wording.numbers),
            negation_missing=is_negative and not _NEGATIVE.search(line.headed),
            question_length=math.log1p(len(wording)),
            sentence_length=math.log(min(len(line.quote.text), 400)),
        )
        found.append(Candidate(line.quote, signals, span and line.quote.text[span.start : span.end]))
    return found


def _lines(question: str, source: Source, place: int, title: str) -> Iterator[_Line]:
    """Without the sentences about another numbered thing, which last until the next one is named."""
    heading, before = source.section.split(SECTION_SEPARATOR)[-1], ""
    is_other = about_another(question, source.section)
    end = 0
    for quote in quotes_in(source):
        skipped = [x for x in source.text[end : quote.start].split("\n") if x.strip() and not has_cells(x)]
        heading, end = skipped[-1].strip() if skipped else heading, quote.end
        if (named := about_another(question, quote.text)) is not None:
            is_other = named
        if not is_other:
            yield _Line(quote, place, heading, before, title)
        if _is_heading(quote):
            heading = quote.text
        before = quote.text


def _as_read(lines: Sequence[_Line]) -> list[tuple[str, _Line | None]]:
    """With the headings, and with a full stop where only a line break ends a slide's point."""
    heading, title = "", lines[0].title
    parts: list[tuple[str, _Line | None]] = [(f"{title}:", None)] if title else []
    for line in lines:
        if line.heading not in (heading, line.before, title):
            parts.append((f"{line.heading}:" if parts else line.heading, None))
        heading, text = line.heading, line.quote.text
        parts.append((f"{text}." if title and text[-1:].isalnum() and not line.quote.said else text, line))
    return parts


def _is_heading(quote: Quote) -> bool:
    """As "4. Governing Law." is, which runs into its clause."""
    words = re.findall(r"[^\W\d]{4,}", quote.text)
    is_short = len(quote.text.split()) <= LONGEST_HEADING and not quote.said and ": " not in quote.text
    return (
        is_short and bool(words) and all(word[0].isupper() for word in words) and not quote.text[-1].isdigit()
    )


def _may_answer(quote: Quote, wording: Wording) -> bool:
    is_label = _is_heading(quote) or len(quote.text.split()) <= 3
    return not is_label or quote.text.endswith((":", "：")) or wording.adds(quote.text)
