import pytest

from rag.library.viewing.highlights import Rect, scan_highlights, scan_turns
from rag.reading.blocks import Block

LINES = [Rect(0.1, 0.1, 0.9, 0.12), Rect(0.1, 0.13, 0.9, 0.15)]


def test_a_quarter_turn_takes_the_top_left_corner_to_the_top_right():
    assert Rect(0, 0, 0.5, 0.25).turned(1) == Rect(0.75, 0, 1, 0.5)


@pytest.mark.parametrize("turns", range(4))
def test_a_quote_that_begins_in_mid_line_however_the_scan_lies(turns):
    first, second = (line.turned(turns) for line in LINES)
    blocks = [
        Block("Title"),
        Block("a" * 100 + " " + "b" * 100, boxes=((0, 100, *first), (101, 201, *second))),
    ]
    half, whole = scan_highlights(blocks, [(56, 207)])
    assert half == pytest.approx(Rect(0.5, 0.1, 0.9, 0.12).turned(turns), abs=0.02)
    assert whole == pytest.approx(second)


@pytest.mark.parametrize(
    ("letter", "lies", "turns"), [("a", 0, 0), ("a", 1, 3), ("a", 2, 2), ("a", 3, 1), ("港", 1, 0)]
)
def test_a_scan_is_set_upright_unless_its_script_runs_downwards(letter, lies, turns):
    first, second = (line.turned(lies) for line in LINES)
    assert scan_turns([Block(letter * 20, boxes=((0, 10, *first), (10, 20, *second)))]) == turns


def test_a_lone_line_is_marked_whole_since_its_direction_is_unknown():
    assert scan_highlights([Block("a" * 100, boxes=((0, 100, *LINES[0]),))], [(0, 10)]) == [LINES[0]]
