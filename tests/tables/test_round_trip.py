"""Random tables are written in four formats, and must come back with the same cells and sums."""

import csv
import io
import random
from dataclasses import dataclass
from decimal import Decimal

import docx
import openpyxl
import pytest
from reportlab.lib.pagesizes import A4, landscape
from reportlab.platypus import SimpleDocTemplate, Table

from rag.reading.tables.totals import is_named_a_total

SEEDS = [*range(12), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(12, 300))]
NAMES = [
    f"{one}{other}"
    for one in ("Ash", "Elm", "Oak", "Yew", "Box", "Fir")
    for other in ("by", "ton", "ley", "ford", "ham", "wick", "dale", "worth", "field", "stead")
]
AREAS = ["North", "South", "East", "West"]
# Excel's format, how it shows a value, and how many decimals the values have.
FORMATS = [
    ("0", "{}".format, 0),
    ("#,##0", "{:,}".format, 0),
    ("#,##0.00", "{:,.2f}".format, 2),
    ("#,##0;(#,##0)", lambda value: f"({-value:,})" if value < 0 else f"{value:,}", 0),
    ("$#,##0.00;-$#,##0.00", lambda value: f"{'-' * (value < 0)}${abs(value):,.2f}", 2),
]


@dataclass
class Made:
    header: list[list[str]]
    spans: list[tuple[int, int, int, int]]  # top, left, bottom, right
    rows: list[list]  # as they are written: labels, then amounts
    formats: list
    columns: list[str]
    data: list[list]  # what is meant: without totals, and with every label
    is_ruled: bool

    @property
    def shown(self):
        labels = len(self.columns) - len(self.formats)
        return self.header + [
            row[:labels]
            + [
                "" if value is None else form[1](value)
                for value, form in zip(row[labels:], self.formats, strict=True)
            ]
            for row in self.rows
        ]


def make(seed):
    chance = random.Random(seed)
    has_areas, has_two_rows, has_subtotals = (chance.random() < 0.5 for _ in range(3))
    labels = ["Area", "Site"] if has_areas else ["Site"]
    if has_two_rows:
        header = [[*labels, "Plan", "", "Actual", ""], [""] * len(labels) + ["Sales", "Costs"] * 2]
        measures = [f"{upper} {lower}" for upper in ("Plan", "Actual") for lower in ("Sales", "Costs")]
        spans = [(0, left, 0, left + 1) for left in (len(labels), len(labels) + 2)]
        spans += [(0, left, 1, left) for left in range(len(labels))]
    else:
        measures = ["Sales", "Costs", "Grants", "Rent", "Fees"][: chance.randint(2, 5)]
        header, spans = [labels + measures], []
    formats = [chance.choice(FORMATS) for _ in measures]

    def amounts():
        values = [
            Decimal(chance.choice([1, 1, 1, -1]) * chance.randint(2200, 900000)).scaleb(-form[2])
            for form in formats
        ]
        gaps = chance.sample(range(len(values)), chance.choice([0, 0, 1, len(values) - 1]))
        return [None if place in gaps else value for place, value in enumerate(values)]

    def total(label, rows):
        sums = [sum(row[len(labels) + at] or 0 for row in rows) or None for at in range(len(measures))]
        return [label, *[""] * (len(labels) - 1), *sums]

    names, rows, data = chance.sample(NAMES, len(NAMES)), [], []
    for area in AREAS[: chance.randint(2, 4)]:
        group = [[area] * has_areas + [names.pop(), *amounts()] for _ in range(chance.randint(2, 14))]
        data += group
        rows += [["", *row[1:]] if has_areas and place else row for place, row in enumerate(group)]
        rows += [total(f"{area} total", group)] * has_subtotals
    rows += [total(label, data) for label in chance.choice([[], ["Total"], ["All sites"]])]
    return Made(header, spans, rows, formats, labels + measures, data, chance.random() < 0.5)


def as_csv(made, file):
    text = io.StringIO()
    csv.writer(text, delimiter="," if made.is_ruled else "\t").writerows(made.shown)
    file.write(text.getvalue().encode())


def as_xlsx(made, file):
    book = openpyxl.Workbook()
    for row in made.header + made.rows:
        book.active.append([None if cell == "" else cell for cell in row])
    for row in book.active.iter_rows(min_row=len(made.header) + 1):
        for cell, form in zip(row[-len(made.formats) :], made.formats, strict=True):
            cell.number_format = form[0]
    for top, left, bottom, right in made.spans:
        book.active.merge_cells(None, top + 1, left + 1, bottom + 1, right + 1)
    book.save(file)


def as_docx(made, file):
    document = docx.Document()
    table = document.add_table(0, len(made.columns))
    for row in made.shown:
        for cell, text in zip(table.add_row().cells, row, strict=True):
            cell.text = text
    for top, left, bottom, right in made.spans:
        table.cell(top, left).merge(table.cell(bottom, right))
    document.save(file)


def as_pdf(made, file):
    height, first = len(made.header), len(made.columns) - len(made.formats)
    style = [
        ("ALIGN", (first, 0), (-1, -1), "RIGHT"),
        ("FONTNAME", (0, 0), (-1, height - 1), "Helvetica-Bold"),
    ]
    style += [("SPAN", (left, top), (right, bottom)) for top, left, bottom, right in made.spans]
    style += [("ALIGN", (first, 0), (-1, 0), "CENTER")] * (height > 1)
    style += [("GRID", (0, 0), (-1, -1), 0.5, "black")] * made.is_ruled
    table = Table(made.shown, style=style, repeatRows=height * (len(made.rows) % 2))
    SimpleDocTemplate(file, pagesize=landscape(A4)).build([table])


@pytest.mark.parametrize("write", [as_csv, as_xlsx, as_docx, as_pdf])
@pytest.mark.parametrize("seed", SEEDS)
def test_cells_and_sums_come_back(sheets_of, seed, write):
    made = make(seed)
    write(made, file := io.BytesIO())
    (sheet,) = sheets_of(file.getvalue(), write.__name__.replace("as_", "table."))

    assert [column.title for column in sheet.columns] == made.columns
    read = [
        [
            value and (Decimal(value) if column.cells.kind == "number" else value)
            for value in column.cells.values
        ]
        for column in sheet.columns
    ]
    assert list(map(list, zip(*read, strict=True))) == made.data
    assert sheet.totals == [row[0] for row in made.rows if is_named_a_total(row[0]) or row[0] == "All sites"]
    assert not sheet.doubtful
