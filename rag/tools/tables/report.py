"""A query and its result, as a source and as the answer that cites it."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from rag.grounding.citations import Grounded
from rag.library.origins import is_model_written, provenance
from rag.reading.blocks import SECTION_SEPARATOR
from rag.reading.parts import one_line
from rag.reading.tables.rows import join_cells
from rag.reading.tables.values import CURRENCY
from rag.text.markdown import escape
from rag.text.wording import count
from rag.tools.base import EvidenceList
from rag.tools.tables.database import MOST_ROWS, QueryResult
from rag.tools.tables.sheets import Column, Sheet
from rag.types import Evidence, Origin, Sentence, Source, Table
from storage.documents import DocumentRecord

SHOWN_ROWS = 30
EMPTY = "(empty)"

Located = tuple[DocumentRecord, Sheet]


@dataclass(frozen=True)
class Finding:
    record: DocumentRecord
    sheet: Sheet
    sql: str
    result: QueryResult
    heading: str
    titles: Sequence[str]
    columns: Sequence[Column | None]  # the sheet's column that each of the result's comes from
    is_alternative: bool = False  # to the finding before it
    joined: Sequence[DocumentRecord] = ()  # the other documents that were read

    @property
    def place(self) -> str:
        return place(self.record, self.sheet)

    @property
    def is_empty(self) -> bool:
        return all(cell is None for row in self.result["rows"] for cell in row)

    @property
    def value(self) -> str | None:
        """Of a result that is one figure, or one name with its figure."""
        if self.is_empty or len(self.result["rows"]) != 1 or len(self.titles) > 2:
            return None
        first, *rest = self.shown[0]
        return first + "".join(f" ({cell})" for cell in rest)

    @property
    def table(self) -> Table:
        """With bare figures, for programs and spreadsheets."""
        rows = [[cell or "" for cell in row] for row in self.result["rows"]]
        return Table(columns=list(self.titles), rows=rows, query=self.sql)

    @property
    def shown(self) -> list[list[str]]:
        return [
            [_shown(*each) for each in zip(row, self.result["numeric"], self.columns, strict=True)]
            for row in self.result["rows"][:SHOWN_ROWS]
        ]


def place(record: DocumentRecord, sheet: Sheet) -> str:
    return f"{record.name} › {sheet.title}" if sheet.title else record.name


def written(tables: Sequence[Located], sql: str, result: QueryResult) -> Finding:
    """Of a model's query. A result's column that has the name of one in the tables has its unit."""
    origins: list[Column | None] = []
    for name in result["columns"]:
        same = [column for _, sheet in tables for column in sheet.columns if column.name == name]
        origins.append(same[0] if len({(each.cells.unit, each.scale) for each in same}) == 1 else None)
    titles = [one.title if one else name for one, name in zip(origins, result["columns"], strict=True)]
    records = {record.id: record for record, _ in tables}
    return Finding(*tables[0], sql, result, "result", titles, origins, joined=list(records.values())[1:])


def rows_read(tables: Sequence[Located]) -> list[str]:
    return [f"{count(sheet.rows, 'row')} of {place(record, sheet)}" for record, sheet in tables]


def notes_on(tables: Sequence[Located], sql: str) -> list[str]:
    """What a reader should know of the rows and columns that a model's query was given."""
    return [
        note
        for record, sheet in tables
        for note in (
            *sheet.notes,
            *record.warnings,
            *(f"Kept “{label}”, which may be a summary row." for label in list(sheet.doubtful.values())[:1]),
            *(note for column in sheet.columns if column.name in sql.lower() for note in column.notes),
        )
    ]


def size_note(result: QueryResult) -> list[str]:
    if (size := len(result["rows"])) <= SHOWN_ROWS:
        return []
    whole = f"more than {MOST_ROWS:,}" if result["cut"] else f"{size:,}"
    return [f"The result has {whole} rows, of which the first {SHOWN_ROWS} are shown."]


def report(findings: Sequence[Finding], doubt: str | None, numbered: EvidenceList) -> Grounded:
    """`doubt` is why the statements are not called supported."""
    sentences, text = [], ""
    has_several = sum(not each.is_alternative for each in findings) > 1
    for finding in findings:
        source, evidence = source_of(finding, numbered.next_number)
        n = numbered.add(source).n
        rows = finding.shown
        heading = _capital(finding.heading) + (f" in {finding.place}" if has_several else "")
        is_short = len(rows) == 1 and len(finding.titles) <= 2
        if finding.is_empty:
            said = f"{heading}: no rows match."
            marked = escape(said)
        elif is_short:
            rest = "".join(f" ({cell})" for cell in rows[0][1:])
            said = f"{heading}: {rows[0][0]}{rest}"
            marked = f"{escape(heading)}: **{escape(rows[0][0])}**{escape(rest)}"
        else:
            said, marked = f"{heading}:", f"{escape(heading)}:"
        start, text = len(text), f"{text}{marked} [{n}]"
        sentences.append(
            Sentence(
                text=said,
                citations=[n],
                verdict="unchecked" if doubt else "supported",
                score=None if doubt else 1.0,
                reason=doubt,
                evidence=[evidence],
                start=start,
                end=len(text),
            )
        )
        text += "\n\n" if finding.is_empty or is_short else f"\n\n{_markdown(finding)}\n\n"
    return Grounded(text.rstrip(), sentences)


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def _markdown(finding: Finding) -> str:
    rule = ["---:" if is_number else "---" for is_number in finding.result["numeric"]]
    head = [escape(_capital(one_line(title))) for title in finding.titles]
    lines = [head, rule, *([escape(cell) for cell in row] for row in finding.shown)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def source_of(finding: Finding, n: int, remarks: Sequence[str] = ()) -> tuple[Source, Evidence]:
    """It has no place in the document's text, so it starts and ends at 0."""
    record = finding.record
    lines = [[one_line(title) for title in finding.titles], *finding.shown]
    result = "\n".join(map(join_cells, lines))
    query = "\n".join([finding.sql, *(f"-- {one_line(each)}" for each in remarks)])
    text = f"{query}\n\n{result}"
    source = Source(
        n=n,
        id=f"{record.id}-query-{n}",
        document_id=record.id,
        document=record.name,
        pages=finding.sheet.table.pages,
        section=SECTION_SEPARATOR.join(filter(None, [finding.sheet.title, "Query and result"])),
        text=text,
        start=0,
        end=0,
        version=record.sha256,
        **provenance(record) | {"model_written": any(map(is_model_written, [record, *finding.joined]))},
        also_from=[
            Origin(document_id=one.id, document=one.name, version=one.sha256) for one in finding.joined
        ],
    )
    return source, Evidence(n=n, start=len(text) - len(result), end=len(text), text=result)


def _shown(cell: str | None, is_number: bool, column: Column | None) -> str:
    if cell is None or not cell.strip():
        return EMPTY
    if not is_number or (column and not column.is_measure) or not cell[-1].isdigit():
        return one_line(cell)
    try:
        value = Decimal(cell)
    except ArithmeticError:
        return one_line(cell)
    if column is None and cell.isdigit() and 1800 <= value < 2100:
        return cell  # it may be a year
    unit = column.cells.unit if column else ""
    decimals = len(cell.partition(".")[2])
    if decimals > 6:  # an average or a ratio
        decimals = 2 if abs(value) >= 100 else 4 - min(value.adjusted(), 0)
    is_money = bool(CURRENCY.fullmatch(unit))
    has_cents = is_money and decimals == 1 and not (column and column.scale)
    figure = f"{abs(value):,.{2 if has_cents else decimals}f}"
    sign = "-" if value < 0 else ""
    figure += f" {column.scale}" if column and column.scale else ""
    if is_money and not unit[-1].isalpha():
        return f"{sign}{unit}{figure}"
    return f"{sign}{figure}{unit if unit == '%' else f' {unit}'}".rstrip()
