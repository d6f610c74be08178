from functools import partial

import pytest
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.platypus import Paragraph, SimpleDocTemplate, Spacer, Table

from rag.reading.formats import read_file
from rag.reading.tables.model import tables_of
from rag.reading.tables.rows import join_cells
from tests.support.pdfs import draw_pdf, write, write_table


def read(path):
    return read_file(path, path.name, lambda _: None)


def rows_of(path):
    return [(block.header, block.text) for block in read(path).blocks if block.header not in ("", block.text)]


def test_a_statement_keeps_its_units_periods_labels_and_empty_cells(tmp_path):
    def page(canvas):
        write(canvas, "(in millions)", y=730)
        canvas.drawCentredString(330, 712, "Year ended June 30,")
        rows = [["", "2024", "2023"], ["Revenue:"], ["Flour", "1,200", "(900)"], ["Bran", "", "45"]]
        y = write_table(canvas, rows, y=697)
        canvas.drawString(245, 667, "$")
        write(canvas, "The notes are part of this statement.", y=y)

    path = draw_pdf(tmp_path / "a.pdf", page)
    header = "(in millions) | Year ended June 30, 2024 | Year ended June 30, 2023"
    assert rows_of(path) == [
        (header, "Revenue: | |"),
        (header, "Flour | $ 1,200 | (900)"),
        (header, "Bran | | 45"),
    ]
    assert read(path).blocks[-1].kind == "paragraph"


def test_the_header_follows_a_table_over_pages_but_not_to_another_table(tmp_path):
    def last(canvas):
        y = write_table(canvas, [["Pins", "5", "6"]])
        write_table(canvas, [["Site", "Staff", "Vans"], ["North", "7", "8"]], y=y - 40)

    path = draw_pdf(
        tmp_path / "a.pdf",
        lambda canvas: write_table(canvas, [["Part", "In", "Out"], ["Bolts", "1", "2"]]),
        lambda canvas: write_table(canvas, [["Nuts", "3", "4"], ["Rods", "9", "0"]]),
        last,
    )
    parts = ["Bolts | 1 | 2", "Nuts | 3 | 4", "Rods | 9 | 0", "Pins | 5 | 6"]
    assert rows_of(path) == [
        *(("Part | In | Out", row) for row in parts),
        ("Site | Staff | Vans", "North | 7 | 8"),
    ]


def test_a_table_drawn_column_by_column_is_read_by_rows(tmp_path):
    def page(canvas):
        write_table(canvas, [["Part"], ["Bolts of hardened steel"], ["Nuts of polished brass"]])
        write_table(canvas, [["", "Count"], ["", "12"], ["", "30"]])

    assert [text for _, text in rows_of(draw_pdf(tmp_path / "a.pdf", page))] == [
        "Bolts of hardened steel | 12",
        "Nuts of polished brass | 30",
    ]


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize(
    "rows",
    [
        ["Item | 2030 | 2031", "Rope | 7 | 12", "Fuel | 12 | 7", "Paint | 7 | 12", "Nails | 7 | 127"],
        ["Item | A | B", "Rope | 1 | 5", "Fuel | 2 | 6", "Paint | 3 | 7", "Nails | 4 | 8"],
        ["Boat | Insured | Moored", "Tern | Y | N", "Skua | N | N", "Gull | Y | Y"],
    ],
)
def test_lone_characters_under_one_another_stay_in_their_rows(tmp_path, rows, turned):
    def page(canvas):
        if turned:
            canvas.translate(612, 0)
            canvas.rotate(90)
        for column, cells in enumerate(zip(*(row.split(" | ") for row in rows), strict=True)):
            for line, cell in enumerate(cells):
                canvas.drawString(72 + 150 * column, 500 - 15 * line, cell)

    assert rows_of(draw_pdf(tmp_path / "a.pdf", page)) == [(rows[0], row) for row in rows[1:]]


def test_a_footnote_does_not_become_the_section_of_the_table_after_it(tmp_path):
    def page(canvas):
        y = write(canvas, "The mill sold more flour than in any year before. " * 6)
        y = write(canvas, "3 At Average Exchange Rate: March 2030 = 1.10", y=y, size=7)
        write_table(canvas, [["Part", "In", "Out"], ["Bolts", "1", "2"]], y=y - 20)

    last = read(draw_pdf(tmp_path / "a.pdf", page)).blocks[-1]
    assert (last.text, last.section) == ("Bolts | 1 | 2", ())


def test_wrapped_cells_stay_in_their_row(tmp_path):
    rows = [
        ["Fault", "Cure", "Who"],
        [
            "The wheel does not turn in the Spring",
            "Open the sluice and clear the race of any branches",
            "Miller",
        ],
        ["Coarse flour", "Lower the upper stone by a quarter turn of the screw", "Apprentice"],
    ]
    style = getSampleStyleSheet()["Normal"]
    table = Table(
        [[Paragraph(cell, style) for cell in row] for row in rows],
        [120, 160, 90],
        style=[("VALIGN", (0, 0), (-1, -1), "MIDDLE")],
    )
    SimpleDocTemplate(str(tmp_path / "a.pdf")).build([table])
    assert rows_of(tmp_path / "a.pdf") == [("Fault | Cure | Who", " | ".join(row)) for row in rows[1:]]


def test_a_table_without_a_header_keeps_the_units_of_its_introduction(tmp_path):
    def page(canvas):
        y = write(canvas, "The mill's debts fall due as follows (in thousands):")
        write_table(canvas, [["2025", "650"], ["Later", "1,400"]], y=y)

    rows = rows_of(draw_pdf(tmp_path / "a.pdf", page))
    assert rows == [("(in thousands) |", "2025 | 650"), ("(in thousands) |", "Later | 1,400")]


def drawn(tmp_path, table):
    SimpleDocTemplate(str(tmp_path / "a.pdf")).build([table])
    return tmp_path / "a.pdf"


@pytest.mark.parametrize("style", [[], [("GRID", (0, 0), (-1, -1), 0.5, "black")]], ids=["plain", "ruled"])
@pytest.mark.parametrize("padding", [6, 2.5])
def test_a_credit_stays_under_credit_however_tight_the_columns(tmp_path, style, padding):
    rows = [
        ["Entry", "Debit", "Credit", "Balance"],
        ["Opening", "", "", "1,000.00"],
        ["Wages", "", "2,500.00", "3,500.00"],
        ["Rent", "1,900.00", "", "1,600.00"],
        ["Fuel", "1,100.00", "", "1,500.00"],
        ["Grant", "", "1,250.00", "2,750.00"],
    ]
    tight = [(side, (0, 0), (-1, -1), padding) for side in ("LEFTPADDING", "RIGHTPADDING")]
    table = Table(rows, style=[*style, *tight, ("ALIGN", (1, 0), (-1, -1), "RIGHT")])
    assert rows_of(drawn(tmp_path, table)) == [(join_cells(rows[0]), join_cells(row)) for row in rows[1:]]


def test_labels_with_their_values_have_no_header(tmp_path):
    rows = [["Tenant", "Kiln Pottery"], ["Landlord", "Quay Estates"], ["Rent", "£900 a month"]]
    path = drawn(tmp_path, Table(rows, [120, 200]))
    assert [block.text for block in read(path).blocks] == [": ".join(row) for row in rows]


def test_a_sub_heading_does_not_make_the_next_row_a_header(tmp_path):
    def page(canvas):
        y = write_table(canvas, [["", "2031", "2030"], ["Sales", "900", "800"], ["Costs", "(300)", "(250)"]])
        y = write(canvas, "Reconciliation of free cash flow:", y=y + 12, font="Helvetica-Bold")
        write_table(
            canvas, [["Cash from trading", "(1,785)", "(1,473)"], ["Free cash", "(2,019)", "(1,659)"]], y=y
        )

    assert rows_of(draw_pdf(tmp_path / "a.pdf", page))[-2:] == [
        ("| 2031 | 2030", "Cash from trading | (1,785) | (1,473)"),
        ("| 2031 | 2030", "Free cash | (2,019) | (1,659)"),
    ]


def test_a_title_on_every_page_does_not_part_a_table(tmp_path):
    def page(canvas, rows):
        y = write(canvas, "Harbour account", size=16, font="Helvetica-Bold")
        write_table(canvas, [["Entry", "In", "Out"], *rows], y=y - 10)

    pages = [partial(page, rows=[[f"Berth {n}{each}", "3", "4"] for each in "abc"]) for n in range(3)]
    assert [len(table.rows) for table in tables_of(read(draw_pdf(tmp_path / "a.pdf", *pages)))] == [9]


def test_addresses_stay_out_of_the_header_below_them(tmp_path):
    addresses = Table(
        [["Bill to:", "Ship to:"], ["Kiln Ltd", "The Shed"], ["1 Elm Row", "9 Ash Lane"]], [220, 220]
    )
    rows = [["Work", "Hours", "Amount"], ["Survey", "6.5", "260.00"], ["Report", "2.0", "80.00"]]
    items = Table(rows, [240, 100, 100], style=[("FONTNAME", (0, 0), (-1, 0), "Helvetica-Bold")])
    SimpleDocTemplate(str(tmp_path / "a.pdf")).build([addresses, Spacer(1, 20), items])
    assert read(tmp_path / "a.pdf").text.splitlines() == [
        "Bill to: Kiln Ltd, 1 Elm Row",
        "Ship to: The Shed, 9 Ash Lane",
        *map(join_cells, rows),
    ]


def test_periods_that_run_into_each_other_are_parted(tmp_path):
    def page(canvas):
        canvas.setFont("Helvetica", 10)
        canvas.drawString(245, 735, "Three months ended 31 May Nine months ended 31 May")
        rows = [["", *["2031", "2030"] * 2], ["Sales", "12", "11", "39", "31"], ["Costs", "2", "3", "7", "8"]]
        write_table(canvas, rows, step=62)

    (table,) = tables_of(read(draw_pdf(tmp_path / "a.pdf", page)))
    assert table.columns[2:4] == ["Three months ended 31 May 2030", "Nine months ended 31 May 2031"]
