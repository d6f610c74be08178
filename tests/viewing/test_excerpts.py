from hypothesis import given
from hypothesis import strategies as st

from rag.library.viewing.excerpts import excerpt, plain_blocks
from rag.reading.blocks import Block


def cells(piece):
    return [["".join(text for text, _ in cell) for cell in row] for row in piece.header + piece.rows]


def test_rows_become_a_table_whose_empty_cells_keep_their_place():
    before, table, after = excerpt(plain_blocks("Costs\n| 2030 | 2031\nFuel |  | 7\nThe end"))
    assert (before.text, after.text) == ([("Costs", False)], [("The end", False)])
    assert cells(table) == [["", "2030", "2031"], ["Fuel", "", "7"]]
    assert [piece.kind for piece in excerpt(plain_blocks("Home | About\nA sentence."))] == ["paragraph"] * 2


def test_a_table_has_its_header_once_wherever_the_window_begins():
    blocks = [Block(text, "row", header="Item | Cost") for text in ("Item | Cost", "Rope | 3", "Fuel | 7")]
    (whole,) = excerpt(blocks)
    assert (len(whole.header), cells(whole)) == (1, [["Item", "Cost"], ["Rope", "3"], ["Fuel", "7"]])
    assert cells(excerpt(blocks, [(0, 29)])[0]) == cells(whole)
    (last,) = excerpt(blocks, [(21, 29)], window=(22, 29))
    assert (last.header, last.rows) == (whole.header, [[[("Fuel", True)], [("7", True)]]])


@given(st.integers(0, 990), st.integers(1, 9))
def test_a_long_paragraph_is_cut_around_the_quote_which_stays_exact(start, length):
    text = " ".join(f"w{number:03}" for number in range(200))
    (piece,) = excerpt([Block(text)], [(start, start + length)], window=(start - 100, start + 100))
    assert [part for part, quoted in piece.text if quoted] == [text[start : start + length]]
    assert sum(len(part) for part, _ in piece.text) < 260
