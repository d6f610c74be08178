import random

from rag.reading.parts import Part, one_line, to_blocks
from rag.reading.tables.rows import join_cells, split_cells


def test_a_row_splits_back_into_its_cells():
    generator = random.Random(3)
    for _ in range(3000):
        cells = [one_line("".join(generator.choices("a|\\ ", k=generator.randrange(5)))) for _ in range(4)]
        (block,) = to_blocks([Part(join_cells(cells), "row")])
        assert split_cells(block.text) == cells


def test_only_a_bar_that_stands_alone_is_escaped():
    assert join_cells(["", "a|b", "c | d", "C:\\x", ""]) == "| a|b | c \\| d | C:\\x |"
