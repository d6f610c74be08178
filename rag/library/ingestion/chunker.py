"""Cuts a reading into passages along its structure.

The text is first broken into pieces, each with a cost for cutting before it. Each page is then divided
where the costs of the cuts and of the passages' sizes add up to the least.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise, takewhile
from typing import Literal, NamedTuple, Self

from rag.reading.blocks import CELL_SEPARATOR, SECTION_SEPARATOR, Block, Reading, placed
from rag.reading.tables.model import ends_group, is_a_result
from rag.reading.tables.rows import sub_heading
from rag.settings import Settings
from rag.text.sentences import sentence_spans, trimmed

# Raise it when the same reading gives other chunks, so that stored passages are redone.
CHUNKER_VERSION: int = 2

CountTokens = Callable[[Sequence[str]], list[int]]
Strategy = Literal["structure", "paragraph", "fixed"]

MAX_PATH_CHARS = 120
MAX_HEADING_CHARS = 200
MAX_SECONDS = 45.0  # of timed text, so that a citation opens near its moment

# The cost of a cut. One before a heading is a gain, so a section stands alone unless it is a crumb.
SECTION, PARAGRAPH, ROW, SENTENCE, LEAD_IN = -0.7, 0.0, 0.1, 0.6, 0.9
CELL, WORD, AFTER_HEADING, LETTER = 5.0, 6.0, 10.0, 12.0
AFTER_TITLE = 3.0  # of a clause, which was not set as a heading
PAUSE = 0.4  # taken off for each second of silence
ALWAYS = -3.0  # outweighs any crumb
CRUMB = 0.3  # a passage that is less full than this costs more, the emptier it is
MOST = 0.75  # of a passage; a section that holds this much gives it its name
LARGEST_PIECE = 0.7  # of the room, so that a heading still fits before it

_CLAUSE_TITLE = re.compile(
    r"(?:(?i:section|article|clause) )?(?:\d{1,3}(?:\.\d{1,3}){0,4}\.?|\(?(?:[A-Za-z]|[ivxIVX]{2,4})[.)])"
    r" (?P<title>[^\W\d].{1,70})"
)
_LINES = re.compile(r"[^\n]+")
_CELLS = re.compile(rf".+?(?:{re.escape(CELL_SEPARATOR)}|$)", re.DOTALL)
_PHRASES = re.compile(r"\S.{0,46}(?:[，、；]|(?=\s|$))|\S+")

_WORD_START = re.compile(r"(?<=\s)\S")


@dataclass(frozen=True)
class Chunk:
    text: str  # `header` and a line break, if there is a header, then `reading.text[start:end]`
    start: int
    end: int
    pages: tuple[int, ...]
    section: tuple[str, ...]
    header: str  # the table's caption, header and sub-heading that were put in front of the text, if any


class Lead(NamedTuple):
    """The lines that are repeated before a passage which begins inside a table."""

    caption: str = ""
    header: str = ""
    sub_heading: str = ""


@dataclass(slots=True)
class _Piece:
    start: int
    end: int
    block: Block
    cut: float  # the cost of starting a passage here
    tokens: int = 0


def chunk(
    reading: Reading,
    count_tokens: CountTokens,
    max_tokens: int,
    max_chars: int = 1100,
    strategy: Strategy = "structure",
) -> list[Chunk]:
    """Passages in reading order, each within `max_chars`, and within `max_tokens` as `index_text`."""
    if max_tokens < 8 or max_chars < 8:
        raise ValueError("max_tokens and max_chars must be at least 8.")
    return _Chunker(reading, count_tokens, max_tokens, max_chars).chunks(strategy)


def index_text(chunk: Chunk) -> str:
    """What is embedded and indexed by keyword: the nearest headings, then the passage."""
    return with_headings(chunk.section, chunk.text)


def with_headings(section: tuple[str, ...], text: str) -> str:
    path = _path(section)
    return f"{path}\n{text}" if path else text


def _path(section: tuple[str, ...]) -> str:
    while len(section) > 1 and len(SECTION_SEPARATOR.join(section)) > MAX_PATH_CHARS:
        section = section[1:]
    return _clipped(SECTION_SEPARATOR.join(section), MAX_PATH_CHARS)


def _clipped(text: str, length: int) -> str:
    if len(text) <= length:
        return text
    space = text.rfind(" ", length // 2, length + 1)
    return text[: space if space > 0 else length].rstrip(" |")


def _cut_between(previous: Block | None, block: Block) -> float:
    if previous is None:
        return PARAGRAPH
    if previous.seconds and block.seconds:  # a longer pause is a likelier change of subject
        return SENTENCE - min(max(block.seconds[0] - previous.seconds[1], 0) * PAUSE, 1.0)
    if previous.kind == "heading":
        is_empty_section = block.kind == "heading" and len(block.section) <= len(previous.section)
        return PARAGRAPH if is_empty_section else AFTER_HEADING
    if block.kind == "heading" or block.section != previous.section:
        return SECTION
    if previous.kind == "paragraph" and _is_clause_title(previous.text):
        return AFTER_TITLE
    if previous.kind == block.kind == "row" and previous.header == block.header:
        return CELL - 1 if _holds(block.header, previous.text) or sub_heading(previous.text) else ROW
    is_caption = block.kind == "row" and previous.kind != "row" and len(previous.text) < 100
    return LEAD_IN if is_caption or previous.text.endswith((":", "：")) else PARAGRAPH


def _leads(blocks: Sequence[Block]) -> Iterator[tuple[int, Lead]]:
    """By the `id` of each row that needs one."""
    lead = Lead()
    for before, block in pairwise([Block(""), *blocks]):
        if block.kind != "row":
            lead = Lead()
            continue
        if (block.caption, block.header) != lead[:2]:
            lead = Lead(block.caption, block.header)
        if sub_heading(block.text):
            yield id(block), lead._replace(sub_heading="")
            lead = lead._replace(sub_heading=block.text)
            continue
        if lead.sub_heading not in ("", before.text) and is_a_result(block.text):
            lead = lead._replace(sub_heading="")
        yield id(block), Lead(block.caption) if block.text == block.header else lead
        if lead.sub_heading and ends_group(block.text):
            lead = lead._replace(sub_heading="")


def _is_clause_title(text: str) -> bool:
    """Such as "9.2 Return of Stock."."""
    if not (found := _CLAUSE_TITLE.fullmatch(text)):
        return False
    first, *others = found["title"].split()
    return first[0].isupper() and all(word[0].isupper() or len(word) <= 4 for word in others)


def _lasting(first: _Piece, last: _Piece) -> float:
    """As a share of the longest that a passage may last."""
    if first.block is last.block or not (first.block.seconds and last.block.seconds):
        return 0.0
    return (last.block.seconds[1] - first.block.seconds[0]) / MAX_SECONDS


def _holds(text: str, lines: str) -> bool:
    return f"\n{lines}\n" in f"\n{text}\n"


def _found(pattern: re.Pattern[str], text: str) -> list[tuple[int, int]]:
    return [span for match in pattern.finditer(text) for span in trimmed(text, *match.span())]


class _Chunker:
    def __init__(self, reading: Reading, count_tokens: CountTokens, max_tokens: int, max_chars: int) -> None:
        self.blocks = reading.blocks
        self.text = reading.text
        self.count_tokens = count_tokens
        self.max_tokens = max_tokens
        self.max_chars = max_chars
        self.sections = self._fitted_sections()
        self.leads = dict(_leads(self.blocks))
        self.headers = self._fitted_headers()

    def chunks(self, strategy: Strategy) -> list[Chunk]:
        pieces = list(self._structural_pieces())
        if strategy == "fixed":
            pieces = [part for piece in pieces for part in self._phrases(piece)]
        pieces = self._small_pieces(pieces)
        if strategy == "paragraph":
            for piece in pieces:
                if piece.cut == PARAGRAPH and not piece.block.seconds:
                    piece.cut = ALWAYS
        divide = self._filled if strategy == "fixed" else self._divided
        pages = groupby(pieces, key=lambda piece: piece.block.page)
        return self._verified([run for _, page in pages for run in divide(list(page))])

    def _phrases(self, piece: _Piece) -> list[_Piece]:
        spans = _found(_PHRASES, self.text[piece.start : piece.end])
        return [_Piece(piece.start + start, piece.start + end, piece.block, WORD) for start, end in spans]

    def _filled(self, pieces: list[_Piece]) -> list[list[_Piece]]:
        """Runs that are as long as they may be, wherever that ends."""
        runs, tokens = [pieces[:1]], pieces[0].tokens
        for piece in pieces[1:]:
            opening = runs[-1][0]
            max_chars, max_tokens = self._room(opening.block)
            is_full = piece.end - opening.start > max_chars or tokens + piece.tokens > max_tokens
            if is_full or _lasting(opening, piece) > 1:
                runs.append([])
                tokens = 0
            runs[-1].append(piece)
            tokens += piece.tokens
        return runs

    def _count(self, texts: list[str]) -> list[int]:
        return self.count_tokens(texts) if texts else []

    def _fitted_sections(self) -> dict[tuple[str, ...], tuple[tuple[str, ...], int]]:
        """Each section as passages name it, and its tokens, which may take a third of the window."""
        fitted = {}
        pending = {
            section: tuple(_clipped(heading, MAX_HEADING_CHARS) for heading in section)
            for section in dict.fromkeys(block.section for block in self.blocks)
        }
        while pending:
            counts = self._count([_path(short) for short in pending.values()])
            for (section, short), tokens in zip(list(pending.items()), counts, strict=True):
                if tokens <= self.max_tokens // 3 or not short:
                    fitted[section] = (pending.pop(section), tokens)
                elif len(short) == 1 and len(short[0]) > 3:
                    pending[section] = (_clipped(short[0], len(short[0]) * 2 // 3),)
                else:
                    pending[section] = short[1:]
        return fitted

    def _fitted_headers(self) -> dict[Lead, tuple[str, int]]:
        """Each lead as it is repeated, and its tokens. It leaves about half the room to the rows."""
        fitted = {}
        pending = {lead: "\n".join(filter(None, lead)) for lead in set(self.leads.values())}
        while pending:
            counts = self._count(list(pending.values()))
            for (lead, short), tokens in zip(list(pending.items()), counts, strict=True):
                if (tokens <= self.max_tokens * 0.45 and len(short) <= self.max_chars // 2) or not short:
                    fitted[lead] = (pending.pop(lead), tokens)
                elif len(short) > len(lead.header):
                    pending[lead] = lead.header
                else:
                    pending[lead] = _clipped(short, min(self.max_chars // 2, len(short) * 4 // 5))
        return fitted

    def _lead(self, block: Block) -> tuple[str, int]:
        lead = self.leads.get(id(block))
        return self.headers[lead] if lead else ("", 0)

    def _room(self, block: Block) -> tuple[int, int]:
        """The characters and tokens left for the own text of a passage that starts here."""
        lead, tokens = self._lead(block)
        return self.max_chars - len(lead) - bool(lead), self.max_tokens - self.sections[block.section][
            1
        ] - tokens

    def _structural_pieces(self) -> Iterator[_Piece]:
        previous = None
        with_tables = {block.section for block in self.blocks if block.header and block.page is None}
        for offset, block in placed(self.blocks):
            cut = _cut_between(previous, block)
            # A passage has one name, and a table's figures mean something else under another section's.
            if (
                previous
                and cut == SECTION
                and block.section[:-1] != previous.section
                and not with_tables.isdisjoint((previous.section, block.section))
            ):
                cut = ALWAYS
            if block.kind == "paragraph":
                spans = sentence_spans(block.text)
            elif block.kind == "code":
                spans = _found(_LINES, block.text)
            else:
                spans = trimmed(block.text, 0, len(block.text))
            for start, end in spans:
                yield _Piece(offset + start, offset + end, block, cut)
                is_title = start == 0 and _is_clause_title(block.text[:end])
                cut, previous = AFTER_TITLE if is_title else SENTENCE, block

    def _small_pieces(self, pending: list[_Piece]) -> list[_Piece]:
        """Count the pieces, and break up those that would leave no room for a heading before them."""
        done: list[_Piece] = []
        while pending:
            short: list[_Piece] = []
            large: list[_Piece] = []
            for piece in pending:
                chars = self._room(piece.block)[0]
                (short if piece.end - piece.start <= max(1, chars * LARGEST_PIECE) else large).append(piece)
            counts = self._count([self.text[piece.start : piece.end] for piece in short])
            for piece, tokens in zip(short, counts, strict=True):
                piece.tokens = tokens
                fits = tokens <= self._room(piece.block)[1] * LARGEST_PIECE
                (done if fits or piece.end - piece.start == 1 else large).append(piece)
            pending = [part for piece in large for part in self._broken(piece)]
        return sorted(done, key=lambda piece: piece.start)

    def _broken(self, piece: _Piece) -> list[_Piece]:
        spans, cut = self._finer_spans(self.text[piece.start : piece.end], piece.block)
        return [
            _Piece(piece.start + start, piece.start + end, piece.block, cut if index else piece.cut)
            for index, (start, end) in enumerate(spans)
        ]

    def _finer_spans(self, text: str, block: Block) -> tuple[list[tuple[int, int]], float]:
        if block.kind == "row" and len(spans := _found(_CELLS, text)) > 1:
            return spans, CELL
        if block.kind != "paragraph" and len(spans := sentence_spans(text)) > 1:
            return spans, CELL + 0.5
        for pattern in (_PHRASES, re.compile(r"\S+")):
            if len(spans := _found(pattern, text)) > 1:
                return spans, WORD
        step = min(48, math.ceil(len(text) / 2))
        return [(start, min(start + step, len(text))) for start in range(0, len(text), step)], LETTER

    def _divided(self, pieces: list[_Piece]) -> list[list[_Piece]]:
        """The cheapest division of one page into runs that fit."""
        pieces = self._without_specks(pieces)
        cheapest = [0.0] * (len(pieces) + 1)
        run_end = [0] * len(pieces)
        for first in reversed(range(len(pieces))):
            opening = pieces[first]
            max_chars, max_tokens = self._room(opening.block)
            best, tokens = math.inf, 0
            for last in range(first, len(pieces)):
                tokens += pieces[last].tokens
                fill = max((pieces[last].end - opening.start) / max_chars, tokens / max_tokens)
                if opening.block.seconds:
                    fill = max(fill, _lasting(opening, pieces[last]))
                if fill > 1 and last > first:
                    break
                # The square makes equal sizes cheaper than unequal ones.
                cost = cheapest[last + 1] + 0.2 * fill * fill + (2 - 2 * fill / CRUMB if fill < CRUMB else 0)
                if cost < best:
                    best, run_end[first] = cost, last + 1
            cheapest[first] = best + 0.3 + opening.cut
        runs, first = [], 0
        while first < len(pieces):
            runs.append(pieces[first : run_end[first]])
            first = run_end[first]
        return runs

    def _without_specks(self, pieces: list[_Piece]) -> list[_Piece]:
        """Join very short neighbours, which would make the search slow for a list of single words."""
        joined = pieces[:1]
        for piece in pieces[1:]:
            last = joined[-1]
            if (
                piece.end - last.start <= self.max_chars // 16
                and last.tokens + piece.tokens <= self.max_tokens // 12
                and piece.cut >= last.cut >= PARAGRAPH
                and piece.block.section == last.block.section
                and not piece.block.seconds
            ):
                last.end, last.tokens = piece.end, last.tokens + piece.tokens
            else:
                joined.append(piece)
        return joined

    def _verified(self, runs: list[list[_Piece]]) -> list[Chunk]:
        """A whole can count more tokens than its pieces did, so count again and halve what is over."""
        done = []
        while runs:
            chunks = [self._assembled(run) for run in runs]
            counts = self._count([index_text(each) for each in chunks])
            over = []
            for run, each, tokens in zip(runs, chunks, counts, strict=True):
                if tokens <= self.max_tokens:
                    done.append(each)
                elif each.end - each.start == 1:
                    done.append(replace(each, text=self.text[each.start], section=(), header=""))
                else:
                    over.append(run if len(run) > 1 else self._broken(run[0]))
            runs = [half for run in over for half in (run[: len(run) // 2], run[len(run) // 2 :])]
        return sorted(done, key=lambda each: each.start)

    def _assembled(self, run: list[_Piece]) -> Chunk:
        block, start, end = run[0].block, run[0].start, run[-1].end
        text = self.text[start:end]
        header = self._lead(block)[0]
        pages = () if block.page is None else (block.page,)
        return Chunk(f"{header}\n{text}" if header else text, start, end, pages, self._section(run), header)

    def _section(self, run: list[_Piece]) -> tuple[str, ...]:
        """The section that holds most of it, or the one above if it holds several whole ones."""
        lengths: Counter[tuple[str, ...]] = Counter()
        for piece in run:
            if piece.block.kind != "heading":
                lengths[self.sections[piece.block.section][0]] += piece.end - piece.start
        if not lengths:
            return self.sections[run[0].block.section][0]
        main, length = lengths.most_common(1)[0]
        if run[0].block.kind != "heading" or length >= MOST * lengths.total():
            return main
        shared = takewhile(lambda level: len(set(level)) == 1, zip(*lengths, strict=False))
        return tuple(level[0] for level in shared) or main


@dataclass(frozen=True)
class Chunking:
    strategy: Strategy
    size: int  # characters, the overlap included
    overlap: int

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(settings.chunk_strategy, settings.chunk_size, settings.chunk_overlap)

    def cut(self, reading: Reading, count_tokens: CountTokens, max_tokens: int) -> list[Chunk]:
        own = self.size - self.overlap
        chunks = chunk(reading, count_tokens, max(8, max_tokens * own // self.size), own, self.strategy)
        if not self.overlap:
            return chunks
        text = reading.text
        longer = chunks[:1] + [self._reaching_back(text, *pair) for pair in pairwise(chunks)]
        counts = count_tokens([index_text(each) for each in longer])
        return [
            long if tokens <= max_tokens else short
            for long, short, tokens in zip(longer, chunks, counts, strict=True)
        ]

    def _reaching_back(self, text: str, before: Chunk, each: Chunk) -> Chunk:
        """By whole words, and within its page. Rows get their table's header instead."""
        if each.header or each.pages != before.pages:
            return each
        earliest = max(before.start + 1, each.start - self.overlap)
        word = _WORD_START.search(text, earliest, each.start)
        start = word.start() if word else min(earliest, each.start)
        return replace(each, start=start, text=text[start : each.end])
