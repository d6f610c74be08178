import random
from collections import Counter

import pytest

from rag.reading.sheets import grid
from rag.reading.sheets.grid import GridTable, find_tables

HEADER = ["Quay", "Fee", "Depth"]
ROWS = [["North", "", "12"], ["South", "4,5", "9"]]


def tables(*rows):
    return list(find_tables(rows))


def test_title_notes_and_empty_rows_and_columns():
    body = (["", name, "", *rest] for name, *rest in [HEADER, ROWS[0], [""], ROWS[1]])
    found = tables([], ["", "Fees"], ["Exported:", "2024-05-01"], [], *body, [], ["In euros."])
    assert found == [GridTable(["Fees", "Exported: 2024-05-01"], [HEADER], ROWS, ["In euros."])]


@pytest.mark.parametrize(
    "header",
    [
        [["", "Fee", "Depth"]],
        [["Quay", "2023", "2024"]],
        [["Quay", "2024-01-31", "2024-02-29"]],
        [["Place", "Figures", ""], HEADER],
        [HEADER, ["", "€", "m"]],
    ],
)
def test_kinds_of_header(header):
    assert tables(*header, *ROWS) == [GridTable([], header, ROWS)]


def test_figures_are_no_header():
    rows = [["North", "3", "12"], ["South", "4", "9"]]
    assert tables(*rows) == [GridTable(rows=rows)]


def test_a_second_table_has_its_own_header():
    second = [["Vessel", "Tonnes"], ["Tern", "85"]]
    assert tables(HEADER, *ROWS, [], ["Arrivals"], *second) == [
        GridTable([], [HEADER], ROWS),
        GridTable(["Arrivals"], second[:1], second[1:]),
    ]


@pytest.mark.parametrize("rest", [[["East", "n/a", "n/a"], *ROWS], [["Outer basin", "", ""], *ROWS]])
def test_an_empty_row_alone_does_not_end_a_table(rest):
    assert tables(HEADER, *ROWS, [], *rest) == [GridTable([], [HEADER], ROWS + rest)]


def test_a_long_table_comes_in_pieces(monkeypatch):
    monkeypatch.setattr(grid, "PIECE_ROWS", 2)
    assert tables(HEADER, *ROWS, *ROWS) == [
        GridTable([], [HEADER], ROWS),
        GridTable([], [HEADER], ROWS, continues=True),
    ]


def test_no_cell_is_lost_or_repeated():
    generator = random.Random(5)
    for _ in range(500):
        rows = [
            generator.choices(["", "", "a", "b:", "7", "2020"], k=generator.randrange(6)) for _ in range(40)
        ]
        found = Counter()
        for table in tables(*rows):
            assert len({len(row) for row in table.header + table.rows}) <= 1
            found.update(" ".join([*table.title, *table.notes]).split())
            found.update(cell for row in table.header + table.rows for cell in row if cell)
        assert found == Counter(cell for row in rows for cell in row if cell)
