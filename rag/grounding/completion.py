"""Completes each sentence, item and row by what it stands under, so that it can be checked alone."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rag.grounding.claims import claim_in
from rag.grounding.grammar import is_sentence
from rag.grounding.layout import BOLD_LEVEL, Line, plain, read_lines
from rag.grounding.lead_ins import (
    LeadIn,
    has_amount,
    is_general,
    label_of,
    labelled,
    names_the_text,
    period_of,
    takes_a_side,
    titled,
)
from rag.grounding.questions import declarative, yes_or_no
from rag.grounding.rows import UNSTATED, is_header, row_sentence, with_unit
from rag.text.sentences import whole_sentence_spans

_DEEPEST = 4  # lead-ins that one item is completed by
_LONGEST_LEAD_IN = 400  # characters
_DASHED_LABEL = re.compile(r"^(\*\*[^*\n]{1,80}+\*\*) [-–—] ")
# Not linear: it sees one line of a few words.
BARE_LINE = re.compile(r"(?:\d{1,2}(?:\.\d{1,2})+ )?[^\W\d_a-z](?:[^\s.:!?。]*+ ?){1,7}+(?<=[\w)])")


class Claimed(NamedTuple):
    start: int
    end: int
    claim: str
    block: int  # its paragraph, or its list or table together with the lead-in
    title: str = ""  # the text's own, which may say what document is meant and claims nothing


def claims_of(text: str) -> list[Claimed]:
    """A claim depends on nothing below the opening of the next line, so an answer can be read as it grows."""
    lines, reader = read_lines(text), _Reader(text)
    if len(lines) == 1 and lines[0].depth == BOLD_LEVEL:  # a short answer in bold
        return [Claimed(lines[0].start, lines[0].end, plain(text), 0)]
    pairs = zip(lines, [*lines[1:], None], strict=False)
    found = (each._replace(title=reader.title) for pair in pairs for each in reader.read(*pair))
    return [each for each in found if any(map(str.isalnum, text[each.start : each.end]))]


class _Reader:
    def __init__(self, text: str) -> None:
        self._text = text
        self.title = ""
        self._headings: list[tuple[int, LeadIn]] = []  # each after its level
        self._leads: list[tuple[int, LeadIn]] = []  # each after its depth
        self._headers: list[str] = []
        self._question = ""  # that the text has just asked itself
        self._above: Line | None = None
        self._block = self._blocks_under_heading = 0

    def read(self, line: Line, below: Line | None) -> Iterator[Claimed]:
        words = plain(self._text[line.start : line.end])
        if line.kind == "heading" and yes_or_no(words)[0] is not None:
            line.kind, line.depth = "prose", 0
        self._enter(line)
        if line.kind == "heading" or self._is_plain_heading(line, words, below):
            yield from self._heading(line, words, below)
        elif line.cells:
            yield from self._row(line)
        else:
            yield from self._sentences(line, below)
        self._above = line

    def _enter(self, line: Line) -> None:
        """Ends the lead-ins that do not reach this line."""
        above = self._above
        is_led = bool(above and self._text[above.start : above.end].rstrip("*_").endswith((":", "：")))
        is_next_line = above and above.kind == "prose" and not line.is_apart
        if line.kind == "item":
            self._leads = [each for each in self._leads if each[0] < line.depth]
        elif line.kind == "heading" or (line.kind == "prose" and not (line.depth or is_led or is_next_line)):
            self._leads = []
        is_listed = line.kind == "item" and above and above.kind == "item"
        if line.kind == "heading" or (line.is_apart and not (is_led or is_listed)):
            self._block += 1
            self._blocks_under_heading += bool(above and above.kind != "heading")

    def _is_plain_heading(self, line: Line, words: str, below: Line | None) -> bool:
        if line.kind != "prose" or not line.is_apart or self._leads or self._question or not below:
            return False
        if not BARE_LINE.fullmatch(words) or is_sentence(words) or has_amount(words):
            return False
        # Lines of a few words each are a list without bullets.
        is_list = below.kind == "prose" and BARE_LINE.fullmatch(self._text, below.start, below.end)
        return yes_or_no(words)[0] is None and (below.is_apart or not is_list)

    def _heading(self, line: Line, words: str, below: Line | None) -> Iterator[Claimed]:
        level, lead = line.depth if line.kind == "heading" else BOLD_LEVEL, LeadIn(words, is_heading=True)
        self._headings = [each for each in self._headings if each[0] < level]
        self._question = words if words.endswith("?") else ""
        claim = "" if self._question else lead.claim
        if claim or line.kind == "prose":
            yield Claimed(line.start, line.end, claim and titled(self._titles(), claim), self._block)
        if not self._question and len(words) <= _LONGEST_LEAD_IN:
            is_over_sections = level == 1 and below and below.kind == "heading" and below.depth > 1
            is_own = not self._above and (names_the_text(words) or is_over_sections)
            if is_own and not (claim or takes_a_side(words)):
                self.title = "" if is_general(words) else words
                lead = LeadIn(period_of(words), is_heading=True)
            self._headings += [(level, lead)] if lead.caption else []
        line.kind, self._blocks_under_heading = "heading", 0

    def _row(self, line: Line) -> Iterator[Claimed]:
        cells = [plain(cell) for cell in line.cells]
        is_first = line.is_apart or not (self._above and self._above.cells)
        if line.kind == "header" or (is_first and is_header(cells) and self._text[line.start - 2] != "|"):
            self._headers = cells
            yield from [] if line.kind == "header" else [Claimed(line.start, line.end, "", self._block)]
            return
        self._headers = [] if is_first else self._headers
        above = [lead for _, lead in (*self._headings, *self._leads)]
        claim = row_sentence(self._headers, cells, above[-1].caption if above else "")
        yield Claimed(line.start, line.end, claim and titled(self._titles(), claim), self._block)

    def _sentences(self, line: Line, below: Line | None) -> Iterator[Claimed]:
        spans = whole_sentence_spans(re.sub(r"[\r\n]", " ", self._text[line.start : line.end]))
        has_children = bool(
            below and line.kind == "item" and below.depth > line.depth and below.kind != "heading"
        )
        label = ""
        for at, (first, last) in enumerate(spans):
            start, end = line.start + first, line.start + last
            words = plain(_DASHED_LABEL.sub(r"\1: ", self._text[start:end]))
            is_lead = at == len(spans) - 1 and (has_children or words.endswith((":", "：")))
            claim = self._completed(line, words, label, is_first=at == 0, is_lead=is_lead)
            if at == 0 and (line.kind == "item" or self._text.startswith("**", start)):
                label = label_of(words)[0]
            if line.kind == "prose":
                self._question = words if words.endswith("?") else self._question if is_lead else ""
            if is_lead and len(claim) <= _LONGEST_LEAD_IN:
                lead = LeadIn(claim or words)
                outer = [each for each in self._leads if each[0] < line.depth][-_DEEPEST:]
                self._leads = [*outer, (line.depth, lead)]
                claim = claim if words.endswith(".") or not claim else lead.claim
            yield Claimed(start, end, claim, self._block)

    def _completed(self, line: Line, words: str, label: str, is_first: bool, is_lead: bool) -> str:
        if words.endswith("?") or (said := claim_in(words.rstrip(":："))) is None:
            return "" if is_lead else words  # the checker says why it is no claim
        name, value = label_of(said)
        if name and (UNSTATED.fullmatch(value) or claim_in(value) is None):
            return ""
        if name and is_general(name):
            said = value
        elif name:
            said = labelled(name, with_unit(value, name, *(lead.caption for _, lead in self._leads[-1:])))
        if self._question and (answer := declarative(self._question, said)):
            return answer
        above = [lead for _, lead in (*self._headings, *self._leads)]
        is_listed = line.kind == "item" or self._leads or not words.endswith((".", "。"))
        if (
            above
            and is_first
            and is_listed
            and not (is_lead and line.kind == "prose")
            and above[-1].takes(said)
        ):
            return titled(self._titles()[:-1], above[-1].completed(said))
        # A later paragraph may sum up all the sections.
        is_under = self._leads or line.kind == "item" or is_lead or not self._blocks_under_heading
        return titled([*(self._titles() if is_under else []), label], said)

    def _titles(self) -> list[str]:
        return [lead.title for _, lead in (*self._headings, *self._leads)]
