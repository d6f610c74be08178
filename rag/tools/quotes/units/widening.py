"""What a quoted sentence cannot be understood without."""

import re
from itertools import islice, takewhile

from rag.retrieval.provisions import Span
from rag.tools.quotes.units.lines import Lines
from rag.tools.summaries.headings import NUMBERS, number

LONGEST = 1300  # characters, of what is brought along
MOST_BEFORE = 2  # sentences
MOST_ANNOUNCED = 12  # paragraphs

_LEADS_IN = re.compile(r"[:：]\Z|\b(?:as follows|the following\b[^.:]{0,80}|below|wie folgt)\.?\Z", re.I)
_COUNT = re.compile(rf"\b(?:{'|'.join(NUMBERS[1:])})\b", re.IGNORECASE)
# Pronouns and connectives are a closed class. "This Agreement" and "It is agreed that" point at nothing.
_LEANS = re.compile(
    r"(?:(?:Also|And|But|However|Instead|Otherwise|Therefore|Thus|Then|Thereafter|Nevertheless|Consequently"
    r"|As a (?:result|consequence)|In (?:that|this|such|either) (?:case|event)|If (?:so|not),"
    r"|Its|They|Their|He|His|She|Her|Both|Such|The (?:latter|former|same)"
    r"|Er|Sein\w{0,2}|Dies\w{0,2}|Da(?:bei|für|nach|von|zu|her))\b"
    r"|It\b(?! (?:is|was|shall be) \w{1,20} (?:that|to)\b)"
    r"|(?:This|That|These|Those) (?![A-Z]|(?:agreement|contract|lease|policy|document|paper|report|guide)\b))"
)


def widen(lines: Lines, span: Span) -> list[Span]:
    """In reading order."""
    start, end = span
    title = lines.titles.get(lines.at(start))
    if title and start < title.end:
        if end <= title.end:
            return _body(lines, (title.end, lines.under(title)[1])) or [span]
        start = title.end
    start, end = _whole_sentences(lines, (start, end))
    place = lines.at(start)
    if (listed := lines.list_around(place)) and (lead_in := _lead_in(lines, listed)):
        is_short = listed[1] - lead_in[0] <= LONGEST
        return [(lead_in[0], listed[1])] if is_short else [lead_in, lines.paragraph(place)]
    return _joined([(_leant_on(lines, start), end), *announced(lines, (start, end))])


def announced(lines: Lines, sentence: Span) -> list[Span]:
    """What a lead-in promises. Of long paragraphs, each one's first sentence, which names its subject."""
    text, place = lines.text[sentence[0] : sentence[1]], lines.at(sentence[1] - 1)
    if not _LEADS_IN.search(text[-120:]):
        return []
    if rest := lines.text[sentence[1] : lines.paragraph(place)[1]].strip():
        return [(sentence[1], lines.paragraph(place)[1])] if len(rest) <= LONGEST else []
    if place + 1 == len(lines.all):
        return []
    if listed := lines.list_around(place + 1):
        return [(lines.all[place + 1].start, listed[1])]
    first = lines.all[place + 1].block
    if first.kind in ("row", "code"):
        alike = takewhile(
            lambda x: (x.block.kind, x.block.header) == (first.kind, first.header), lines.all[place + 1 :]
        )
        return [(lines.all[place + 1].start, list(alike)[-1].end)]
    counts = _COUNT.findall(text)
    following = islice(lines.paragraphs_after(place), number(counts[-1]) if counts else MOST_ANNOUNCED)
    spans = list(takewhile(lambda span: lines.at(span[0]) not in lines.titles, following))
    if not counts:  # items that have lost their marks are short, and the text that follows them is not
        spans = list(takewhile(lambda span: len(lines.sentences(span)) == 1, spans)) or spans[:1]
    if spans and spans[-1][1] - spans[0][0] > LONGEST:
        return [lines.sentences(span)[0] for span in spans]
    return spans


def _body(lines: Lines, span: Span) -> list[Span]:
    """The first paragraphs of what stands under a title."""
    spans: list[Span] = []
    for line in lines.within(span):
        title = lines.titles.get(lines.at(line.start))
        start = title.end if title and not spans else line.start
        if spans and line.end - spans[0][0] > LONGEST and not line.is_item:
            break
        if start < line.end:
            spans.append((start, line.end))
    return [_whole_sentences(lines, (spans[0][0], spans[-1][1]))] if spans else []


def _whole_sentences(lines: Lines, span: Span) -> Span:
    first, last = _sentences(lines, span[0]), _sentences(lines, span[1] - 1)
    start = next((start for start, end in first if end > span[0]), span[0])
    end = next((end for _, end in last if end >= span[1]), span[1])
    return (start, end) if end - start <= span[1] - span[0] + 2 * LONGEST else span


def _sentences(lines: Lines, offset: int) -> list[Span]:
    """Of the paragraph there, without its title."""
    start, end = lines.paragraph(lines.at(offset))
    title = lines.titles.get(lines.at(start))
    return lines.sentences((title.end if title else start, end))


def _lead_in(lines: Lines, listed: Span) -> Span | None:
    before = _sentences(lines, listed[0] - 1) if listed[0] else []
    return before[-1] if before and _LEADS_IN.search(lines.text[slice(*before[-1])][-120:]) else None


def _leant_on(lines: Lines, start: int) -> int:
    for _ in range(MOST_BEFORE):
        if not (start and _LEANS.match(lines.text, start)):
            break
        before = [span for span in _sentences(lines, start) if span[1] <= start]
        place = lines.at(start)
        if (
            not before
            and place
            and place not in lines.titles
            and lines.all[place - 1].block.kind == "paragraph"
        ):
            before = [x for x in _sentences(lines, start - 2) if lines.text[x[1] - 1] in ".!?"]
        if not before or start - before[-1][0] > LONGEST:
            break
        start = before[-1][0]
    return start


def _joined(spans: list[Span]) -> list[Span]:
    joined = spans[:1]
    for start, end in spans[1:]:
        if start - joined[-1][1] <= 1:
            joined[-1] = joined[-1][0], end
        else:
            joined.append((start, end))
    return joined
