import unicodedata
from collections import Counter
from itertools import pairwise, zip_longest

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rag.reading.pdf.layout import lay_out
from rag.reading.pdf.lines import Line, TextPage
from rag.reading.pdf.reader import read_pdf
from rag.reading.tables.rows import split_cells
from tests.support.pdfs import draw_pdf, make_pdf, write

PROSE = (
    "The mill grinds wheat and rye for the bakeries of the valley, and sells the bran to the farms nearby. "
)
LEFT = [
    "The river rises in the hills and",
    "runs down past the old mill to",
    "the weir, where it is parted in",
    "two streams of which the one",
]
RIGHT = [
    "feeds the ponds and the other",
    "turns the wheel, before they",
    "meet again below the bridge",
    "and flow on towards the sea.",
]


def line(text, x, y, order=0, size=10):
    return Line(text, x, y, x + len(text) * size / 2, y + size, size, False, order)


def texts(*lines):
    return [block.text for block in lay_out([TextPage(1, 792, list(lines))])]


@pytest.mark.parametrize(
    "order", [lambda side, row: 1 + 4 * side + row, lambda side, row: 1 + 2 * row + side, lambda side, row: 0]
)
def test_columns_are_read_in_turn_however_they_were_drawn(order):
    lines = [
        line(text, 72 + 190 * side, 130 + 12 * row, order(side, row))
        for side, column in enumerate((LEFT, RIGHT))
        for row, text in enumerate(column)
    ]
    title = line("A short account of the river and its mill", 72, 90, size=16)
    assert texts(title, *lines) == [title.text, " ".join(LEFT + RIGHT)]


def test_clauses_and_items_begin_a_block_but_a_wrapped_reference_does_not():
    lines = [
        "4.1 The Buyer shall pay every invoice as set out in",
        "Section 9 below, and shall then send the Seller:",
        "(a) a receipt for all the goods that it took; and",
        "(b) a list of the goods that were found damaged.",
        "4.2 The Seller shall replace the damaged goods.",
    ]
    found = texts(*(line(text, 72, 100 + 12 * row) for row, text in enumerate(lines)))
    assert found == [" ".join(lines[:2]), *lines[2:]]


def test_double_spacing_is_not_a_paragraph_break():
    lines = [*LEFT, "Example Mills has long owned."]
    assert texts(*(line(text, 72, 100 + 24 * row) for row, text in enumerate(lines))) == [" ".join(lines)]


def test_type_size_gives_the_path_of_headings(tmp_path):
    pages = [f"# Guide\n## Milling\n{PROSE}", f"{PROSE}\n## Baking\n{PROSE}\n# Prices\n{PROSE}"]
    blocks = read_pdf(make_pdf(tmp_path / "a.pdf", pages)).blocks
    assert [block.section for block in blocks if block.kind == "paragraph"] == [
        ("Guide", "Milling"),
        ("Guide", "Milling"),
        ("Guide", "Baking"),
        ("Prices",),
    ]


def test_the_outline_finds_headings_in_plain_type(tmp_path):
    def page(canvas):
        y = 700
        for level, title in enumerate(("Upkeep", "Oiling the wheel")):
            canvas.bookmarkPage(title)
            canvas.addOutlineEntry(title, title, level)
            y = write(canvas, PROSE, y=write(canvas, title, y=y))

    assert read_pdf(draw_pdf(tmp_path / "a.pdf", page)).blocks[-1].section == ("Upkeep", "Oiling the wheel")


def test_clause_titles_are_headings_but_addresses_and_lists_are_not(tmp_path):
    page = f"11. NOTICES\n24 Mill Street\n{PROSE}\n1. Red Wheat\n2. Dark Rye\n{PROSE}\n"
    page += "12. TERMINATION. Either party may end it."
    blocks = read_pdf(make_pdf(tmp_path / "a.pdf", [page])).blocks
    assert [block.text for block in blocks if block.kind == "heading"] == ["11. NOTICES", "12. TERMINATION."]
    assert (blocks[-1].text, blocks[-1].section) == ("Either party may end it.", ("12. TERMINATION.",))


def test_a_title_of_several_lines_stays_together(tmp_path):
    def page(canvas):
        y = write(canvas, "Example Mills", font="Helvetica-Bold")
        write(canvas, PROSE * 2, y=write(canvas, "Balance Sheet", font="Helvetica-Bold", y=y))

    assert read_pdf(draw_pdf(tmp_path / "a.pdf", page)).blocks[-1].section == (
        "Example Mills",
        "Balance Sheet",
    )


def test_running_headers_footers_and_page_numbers_are_left_out():
    pages = [
        TextPage(
            number,
            792,
            [
                line("Example Mills handbook", 72, 30),
                line(f"Batch {number} was milled on time.", 72, 100),
                line(f"Confidential | Page {number}", 72, 740),
                line(f"- {number + 10} -", 300, 765),
            ],
        )
        for number in range(1, 6)
    ]
    assert [block.text for block in lay_out(pages)] == [f"Batch {n} was milled on time." for n in range(1, 6)]


def test_content_that_repeats_or_counts_up_at_the_top_is_kept():
    tops = ["Invoice 1", "Invoice 2", "Invoice 3", "Overview", *"ABCD", "Overview", *"EFG", "Overview"]
    pages = [
        TextPage(n, 792, [line(top, 72, 40), line(f"Text {n}.", 72, 300)]) for n, top in enumerate(tops, 1)
    ]
    assert [block.text for block in lay_out(pages)][::2] == tops


WORDS = [
    "Total",
    "mill",
    "re-",
    "2023",
    "1,204",
    "$",
    "%",
    "(a)",
    "•",
    "Item 7.",
    "12. TERM. It",
    "שלום",
    "表",
    ".......",
    "(in millions)",
]
ANY_LINE = st.builds(
    line,
    st.lists(st.sampled_from(WORDS), min_size=1, max_size=5).map(" ".join),
    st.sampled_from([72, 90, 200, 260, 330, 500]),
    st.integers(25, 45).map(lambda row: 6 * row),
    st.integers(0, 40),
    st.sampled_from([6, 10, 10, 16]),
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(ANY_LINE, max_size=40))
def test_no_letter_is_lost_or_doubled_in_any_layout(lines):
    def letters(parts):
        return Counter(filter(str.isalnum, unicodedata.normalize("NFKC", "".join(parts))))

    before = letters(each.text for each in lines)
    blocks = lay_out([TextPage(1, 792, lines)])
    # Only a header and a label that is carried down repeat words.
    rows = [split_cells(block.text) for block in blocks if block.kind == "row" and block.text != block.header]
    cells = (pair for above, row in pairwise([[], *rows]) for pair in zip_longest(row, above, fillvalue=""))
    body = letters(cell for cell, above in cells if cell != above)
    body += letters(block.text for block in blocks if block.kind != "row")
    assert body <= before <= letters(block.text for block in blocks)


def test_a_table_under_two_columns_does_not_pull_them_into_its_rows():
    columns = [LEFT + RIGHT, RIGHT + LEFT]
    lines = [
        line(text, 72 + 190 * side, 100 + 12 * row, 1 + 8 * side + row)
        for side, column in enumerate(columns)
        for row, text in enumerate(column)
    ]
    for row in range(12):
        lines += [
            line(f"{row}{cell}", x, 240 + 12 * row, 20 + 4 * row + cell)
            for cell, x in enumerate((72, 150, 270, 350))
        ]
    found = texts(*lines, line("Source: the ledger.", 72, 400, 99))
    assert " ".join(found).startswith(" ".join(columns[0] + columns[1]))
    assert "30 | 31 | 32 | 33" in found


def test_two_columns_of_references_with_hanging_indents_are_no_table():
    columns = [(LEFT + RIGHT) * 2, (RIGHT + LEFT) * 2]
    lines = [
        line(text, 72 + 190 * side + 11 * bool(row % 4), 100 + 12 * row, 1 + 16 * side + row)
        for side, column in enumerate(columns)
        for row, text in enumerate(column)
    ]
    assert " ".join(texts(*lines)) == " ".join(columns[0] + columns[1])


def test_a_heading_that_tops_a_few_nearby_pages_is_kept():
    tops = ["Revenue", "Costs", "Revenue", *"ABCDEFGHIJKL", "Revenue"]
    pages = [
        TextPage(n, 792, [line(top, 72, 40), line(f"Text {n}.", 72, 300)]) for n, top in enumerate(tops, 1)
    ]
    assert [block.text for block in lay_out(pages)][::2] == tops


def sections(*rows):
    """Each row is text, or text with its left edge, size and weight. Prose follows an empty one."""
    lines, y = [], 100
    for row in rows:
        text, x, size, bold = row if isinstance(row, tuple) else (row or PROSE.strip(), 72, 10, False)
        y += 0 if row else 12
        lines.append(Line(text, x, y, x + len(text) * size * 0.45, y + size, size, bold))
        y += size + (2 if row else 14)
    return [block.section for block in lay_out([TextPage(1, 792, lines)]) if block.kind != "heading"]


@pytest.mark.parametrize(
    ("first", "second", "indent", "bold"),
    [
        ("Item 7. Review and Analysis of the Mill's Financial", "Condition and Results", 0, True),
        ("Item 7. Review of the Mill and", "Its Results", 40, True),
        ("Terms for the Hire of", "Carts and Horses", 0, True),
        ("ITEM 5. MARKET FOR THE FLOUR AND THE BRAN OF THE MILL AND", "ITS SALES TO ALL THE FARMS", 0, False),
    ],
)
def test_a_heading_of_two_lines_is_one(first, second, indent, bold):
    found = sections("", (first, 72, 10, bold), (second, 72 + indent, 10, bold), "", "")
    assert found[-1] == (f"{first} {second}",)


def test_items_stay_under_their_part_whatever_their_size():
    part, item, chart = ("PART II", 72, 10, True), ("Item 8. Accounts", 72, 13, True), ("Sales", 72, 18, True)
    found = sections(part, "", item, "", chart, "", ("Item 9. Audit", 72, 13, True), "")
    assert (found[1], found[-1]) == (("PART II", "Item 8. Accounts"), ("PART II", "Item 9. Audit"))


def test_a_clause_title_may_have_small_words():
    assert sections("", "7. Compliance with Laws. The Miller shall keep them.")[-1] == (
        "7. Compliance with Laws.",
    )
