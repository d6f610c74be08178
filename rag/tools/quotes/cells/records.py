"""A row that a question names by what it holds, and a form's field that it names by its label."""

import calendar
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, product

from rag.figures.looking_up import is_idle
from rag.figures.operations import fitted
from rag.figures.words import ASIDE, MONTHS, is_year, words_of
from rag.library.documents import to_passage
from rag.reading.blocks import SECTION_SEPARATOR
from rag.reading.tables.model import DocumentTable, TableRow, tables_in
from rag.reading.tables.rows import has_cells, kind_of
from rag.retrieval.search import LARGEST_OUTLINED
from rag.text.words import FUNCTION_WORDS, stems
from rag.tools.base import ToolResult
from rag.tools.figures import statements_of
from rag.tools.focus import without_names
from rag.tools.quotes.asked import Asked
from rag.tools.quotes.cells.identifiers import LONGEST_QUESTION, holders, identifiers_in, reader_of
from rag.tools.quotes.cells.neighbours import lacked
from rag.tools.quotes.quote import Quote
from rag.tools.tables.sheets import LONGEST_VALUE
from rag.types import Passage
from storage.records import by_id

MOST_ROWS = 6  # that are quoted, if several fit equally
MOST_PASSAGES = 20  # in which a row's namesakes are looked for
LONGEST_LABEL = 40  # characters
SURE = 2.0  # the reader's margin
NO_COLUMN = "The row is there, but no column says that."
_COUNTS = re.compile(r"\b(?:how many|the number of)\b", re.IGNORECASE)
_DATE = re.compile(r"\d{4}-(0[1-9]|1[0-2])-(\d\d)")
_MONTH_NAMES = {name[:3].lower(): name.lower() for name in calendar.month_name[1:]}

Words = frozenset[str]


def _words(text: str, every: bool = False) -> Words:
    """Stems. With `every`, also the small words, which tell "Paid in" from "Paid out"."""
    text = _DATE.sub(lambda x: f"{x[0][:4]} {calendar.month_name[int(x[1])]} {int(x[2])}", text)
    words = [_MONTH_NAMES[word[:3]] if word in MONTHS else word for word in words_of(text)]
    return frozenset(stems([word for word in words if every or word not in FUNCTION_WORDS or word == "may"]))


_TURNING = _words("not no without except before after next previous other")
_VAGUE = _words("no nr number id")


def _around(passage: Passage) -> Words:
    """The names of its document and its section, and the short lines that head it, but no sentence."""
    top = (line for line in passage.text.split("\n")[:3] if len(line) < LONGEST_VALUE)
    lines = [line for line in top if not (has_cells(line) or line.endswith("."))]
    return _words(" ".join([passage.document.replace("_", " "), passage.section, *lines]))


@dataclass(frozen=True)
class Said:
    """A question, as words that can be compared."""

    text: str

    @cached_property
    def words(self) -> Words:
        return _words(self.text)

    @cached_property
    def every(self) -> Words:
        return _words(self.text, every=True)

    @cached_property
    def telling(self) -> Words:
        return _words(" ".join(word for word in words_of(self.text) if is_year(word) or not is_idle(word)))

    @cached_property
    def conditions(self) -> Words:
        """Names, numbers, months and words that turn the meaning, none of which may be passed over."""
        words = self.text.split()[1:]
        marked = (x for x in words if x[0].isupper() or any(map(str.isdigit, x)) or x.strip("?,.") in MONTHS)
        return _words(" ".join(marked)) | _TURNING

    @cached_property
    def pairs(self) -> set[tuple[str, str]]:
        words = [
            x for x in words_of(self.text) if x not in FUNCTION_WORDS and x not in ("no", "nr", "number")
        ]
        return set(pairwise(stems(words)))


@dataclass(frozen=True)
class Record:
    passage: Passage
    table: DocumentTable
    row: TableRow
    around: Words

    @cached_property
    def cells(self) -> list[tuple[str, str]]:
        return self.table.named_cells(self.row)

    @cached_property
    def held(self) -> list[Words]:
        return [_words(ASIDE.sub(" ", x)) if len(x) <= LONGEST_VALUE else Words() for _, x in self.cells]

    def keys(self, said: Said) -> list[int]:
        """The cells that are named: whole, or a name by a part of it, or a number after its column's name."""
        return [
            at
            for at, ((name, cell), held) in enumerate(zip(self.cells, self.held, strict=True))
            if held & said.words
            and (held <= said.words or _is_a_name(cell))
            and (kind_of(cell) != "number" or len(cell) > 4 or said.pairs & {*product(_words(name), held)})
        ]

    def columns(self, said: Said, keys: Sequence[int]) -> list[int]:
        """The others whose names are said most fully."""
        rest = said.words.difference(
            *(self.held[at] for at in keys), *(_words(self.cells[at][0]) for at in keys)
        )
        fits = {
            at: (len(name & said.words), _words(ASIDE.sub(" ", title), every=True) <= said.every)
            for at, (title, _) in enumerate(self.cells)
            if at not in keys and ((name := _words(title)) & rest - _VAGUE or (name and name <= rest))
        }
        best = max(fits.values(), default=None)
        return [at for at, fit in fits.items() if fit == best or ("and" in said.every and fit[1])]

    def explained(self, said: Said, columns: Sequence[int]) -> Words:
        keys = self.keys(said)
        names = (_words(self.cells[at][0]) for at in (*keys, *columns))
        return said.words & self.around.union(_words(self.row.group), *names, *(self.held[at] for at in keys))


def _is_a_name(cell: str) -> bool:
    """Or a date, of which the month may be enough."""
    words = cell.split()
    return kind_of(cell) == "date" or (1 < len(words) < 4 and all(word.istitle() for word in words))


def _records(asked: Asked, passages: Sequence[Passage], said: Words) -> Iterator[Record]:
    """Each once. A report's figures by year are not records: a note's "Revenue" may be a segment's."""
    seen, scope = set(), by_id(asked.context.scope)
    for passage in passages:
        for table in tables_in(passage.text):
            is_by_year = any(is_year(word) for name in table.columns for word in words_of(name))
            if is_by_year and statements_of(asked.context, scope[passage.document_id]):
                continue
            around = _around(passage)
            for row in table.rows:
                key = passage.document_id, passage.section, row.group, row.text
                if key not in seen and said & _words(row.text):
                    seen.add(key)
                    yield Record(passage, table, row, around)


def _stored(asked: Asked, found: Sequence[Passage]) -> list[Passage]:
    """As they were before the search joined them, since each has the name of its own sheet."""
    scope, passages = by_id(asked.context.scope), list[Passage]()
    for hit in (each for each in found if " | " in each.text):
        record = scope[hit.document_id]
        held = asked.context.kit.search.passages_of(record) if record.passages <= LARGEST_OUTLINED else []
        parts = [to_passage(each, record) for each in held if each.start < hit.end and hit.start < each.end]
        passages += parts if len({each.section for each in parts}) > 1 else [hit]
    return passages


def row(asked: Asked) -> ToolResult | None:
    context = asked.context
    said, before = Said(without_names(context, asked.question)), Said(asked.found.plans[0].earlier)
    if (
        len(said.text) > LONGEST_QUESTION
        or "why" in words_of(said.text)
        or not any(" | " in each.text for each in asked.hits)
    ):
        return None
    named = identifiers_in(said.text) or identifiers_in(before.text)
    passages = _stored(asked, [*(x for each in named for x in holders(asked, each)), *asked.hits])
    if not (best := _fitting(asked, passages, said, before)):
        return None
    # The search gives only a part of a long table, and the rest may have rows of the same name.
    first = best[0][0]
    label = " ".join(first.cells[at][1] for at in first.keys(said) or first.keys(before))
    more = context.kit.search.by_word(context.scope, f"{label} {said.text}", MOST_PASSAGES)
    best = _fitting(asked, [*passages, *more], said, before)
    first, columns = best[0]
    keys = first.keys(said) or first.keys(before)
    is_identified = any(_words(each.key) == first.held[at] for each in named for at in keys)
    left = said.telling - first.explained(said, columns)
    if not (
        is_identified
        or any(first.row.text in each.text for each in asked.hits[: 1 if left and columns else 3])
    ):
        return None
    if left & fitted().asking - said.conditions:
        return None  # a change or an average is not a cell
    if any(is_year(word) and word in first.passage.text for word in left):
        return None  # the table as a whole may be of that year
    if left & said.conditions or len(left) > 1 + is_identified:
        is_near = is_identified or (columns and left <= said.conditions)
        return asked.unsure([context.evidence.add(first.passage)]) if is_near else None
    read = _read(asked, first, keys) if len(best) == 1 and not columns else []
    around = first.around | (first.held[keys[0]] if len(keys) == 1 else Words())
    lacking = [lacked(said.text, *first.cells[at], around, is_identified) for at in columns or read]
    if lacking and all(lacking):
        if any(lacking[0] & _words(x) for x in first.passage.text.split("\n") if not has_cells(x)):
            return None  # the text beside the table may say it
        return asked.unsure([context.evidence.add(first.passage)], NO_COLUMN)
    if not columns:
        if read:
            return asked.answered([_quote(asked, first)], _value(first, read))
        if left:
            return asked.unsure([context.evidence.add(first.passage)]) if is_identified else None
        if not (is_identified or len(first.cells) == 2 or _asks_for_an_amount(said)):
            return None  # "What is depreciation?" is not answered by a row of that name
    elif _COUNTS.search(said.text) and not any(x.isdigit() for at in columns for x in first.cells[at][1]):
        return _answer(asked, [(each, []) for each, _ in best])  # "How many authors…?" is not their names
    return _answer(asked, best)


def _answer(asked: Asked, best: Sequence[tuple[Record, list[int]]]) -> ToolResult:
    first = asked.context.evidence.add(best[0][0].passage)
    if len(best) > MOST_ROWS:
        return asked.unsure([first], f"More than {MOST_ROWS} rows fit. Say which, or ask for their total.")
    values = {_value(each, columns or [1] * (len(each.cells) == 2)) for each, columns in best}
    if best[0][1] and values == {""}:
        return asked.unsure([first], "The row is there, but that cell is empty.")
    in_order = sorted((each for each, _ in best), key=lambda x: (x.passage.document, x.passage.start))
    quotes = [_quote(asked, each, len({x.passage.section for x in in_order}) > 1) for each in in_order]
    if len(values) > 1:
        return asked.answered(quotes, None, f"{len(best)} rows fit the question.")
    return asked.answered(quotes, values.pop() or None)


def _asks_for_an_amount(said: Said) -> bool:
    return "how" in said.every and not said.every.isdisjoint(_words("much many"))


def _fitting(
    asked: Asked, passages: Sequence[Passage], said: Said, before: Said
) -> list[tuple[Record, list[int]]]:
    """The rows that account for most of the question, and then of what it follows, with their columns."""
    both, scored = Said(f"{said.text} {before.text}"), []
    telling = both.telling | (both.words & {"total"})
    for each in _records(asked, passages, telling):
        keys = each.keys(said) or each.keys(before)
        if not any(each.held[at] & telling for at in keys):
            continue
        columns, joint = each.columns(said, keys), each.columns(both, keys)
        columns = [at for at in joint if at in columns] or columns or joint
        is_whole = all(each.held[at] <= both.words for at in keys)
        fit = len(each.explained(said, columns)), len(each.explained(before, columns)), is_whole
        scored += [(fit, each, columns)] if fit[0] or not said.telling else []
    best = max((fit for fit, _, _ in scored), default=None)
    return [(each, columns) for fit, each, columns in scored if fit == best]


def _read(asked: Asked, record: Record, keys: Sequence[int]) -> list[int]:
    """No column is named, as "Age" is not in "How old is Ann?", so the reader says which is meant."""
    named = (record.cells[at] for at in keys)
    subject = " ".join(
        f"{name.lower()} {cell}" if kind_of(cell) == "number" else cell for name, cell in named
    )
    text, spans = "", {}
    for at, (name, cell) in enumerate(record.cells):
        if at not in keys and cell and name:
            text += f"The {name.lower()} of {subject} is "
            spans[at], text = (len(text), len(text) + len(cell)), f"{text}{cell}. "
    if not spans or not (reader := reader_of(asked)):
        return []
    (span,) = reader.read(asked.question, [text])
    chosen = [at for at, (start, end) in spans.items() if start < span.end and span.start < end]
    return chosen if span.margin > SURE and len(chosen) == 1 else []


def _value(record: Record, columns: Sequence[int]) -> str:
    cells = [record.cells[at] for at in columns if record.cells[at][1]]
    if len(columns) > 1:
        return "; ".join(f"{name}: {cell}" for name, cell in cells)
    is_scaled = cells and record.table.scale and kind_of(cells[0][1]) == "number" and "%" not in cells[0][1]
    return "".join(cell for _, cell in cells) + (f" ({record.table.unit})" if is_scaled else "")


def _quote(asked: Asked, record: Record, with_section: bool = False) -> Quote:
    said, section = record.table.say(record.row), record.passage.section.rpartition(SECTION_SEPARATOR)[2]
    is_named = section and (with_section or _words(section) <= _words(asked.found.plans[0].whole))
    quote = Quote(asked.context.evidence.add(record.passage), record.row.start, record.row.end, said)
    return replace(quote, said=f"{section}{SECTION_SEPARATOR}{said}") if is_named else quote


def field(asked: Asked) -> ToolResult | None:
    """A line such as "Tenant: Odile Ferrant", if the question says that label and little else."""
    question = Said(without_names(asked.context, asked.question))
    said, telling, found = question.words, question.telling, []
    if not telling or (question.every & _words("why how", every=True) and not _asks_for_an_amount(question)):
        return None
    for source in asked.hits:
        start, around = 0, _around(source)
        lines = source.text.split("\n")
        for line in lines if sum(": " in each[:LONGEST_LABEL] for each in lines) > 1 else ():
            label, _, value = line.partition(": ")
            is_field = len(label) < LONGEST_LABEL and 0 < len(value) <= LONGEST_VALUE and not has_cells(line)
            if is_field and (own := _words(label)) & telling and own <= said and telling <= own | around:
                found.append((len(own), Quote(source, start, start + len(line)), value.strip()))
            start += len(line) + 1
    found = [each for each in found if each[0] == max(size for size, _, _ in found)]
    if not found or len(found) > MOST_ROWS or found[0][1].source.n != asked.hits[0].n:
        return None
    values = {value for _, _, value in found}
    quotes = {(quote.source.document_id, quote.raw): quote for _, quote, _ in found}
    return asked.answered(list(quotes.values()), values.pop() if len(values) == 1 else None)
