"""Text boxes that are set out as a grid on a slide, such as a row of names above a row of prices."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from rag.reading.parts import Part, one_line
from rag.reading.tables.structure import table_rows

MAX_TILES = 200
MAX_TILE_CHARS = 120

# Not a year or the number of a step.
_AMOUNT = re.compile(
    r"(?!(?:19|20)\d\d\b|0\d$|\d[.)](?: |$))[-+−~<>]?(?:(?:\w{1,12} )?(?:[$€£¥]|USD|EUR|GBP|CHF) ?)?\d"
)


@dataclass(frozen=True)
class Tile:
    lines: list[str]
    left: float
    top: float
    width: float
    height: float

    @property
    def text(self) -> str:
        return one_line(" ".join(self.lines))


def with_grids(parts: list[Part], tiles: list[Tile]) -> list[Part]:
    """A slide's parts, in which each amount of a grid stands with its name. Other boxes stay as they are."""
    tiles = [tile for tile in tiles if 0 < len(tile.text) <= MAX_TILE_CHARS]
    for grid in _grids(tiles) if 4 <= len(tiles) <= MAX_TILES else ():
        if not (arranged := _arranged([[tile.text for tile in row] for row in grid])):
            continue
        free = {at: one_line(part.text) for at, part in enumerate(parts) if part.kind == "paragraph"}
        places = []
        for line in (one_line(line) for row in grid for tile in row for line in tile.lines):
            places.append(next((at for at, text in free.items() if text == line), -1))
            free.pop(places[-1], None)
        if (first := min(places)) >= 0:
            parts = [
                *parts[:first],
                *arranged,
                *(p for at, p in enumerate(parts) if at > first and at not in places),
            ]
    return parts


def _grids(tiles: list[Tile]) -> Iterator[list[list[Tile]]]:
    rows: list[list[Tile]] = []
    for tile in sorted(tiles, key=lambda tile: tile.top):
        if rows and _overlap(rows[-1][0].top, rows[-1][0].height, tile.top, tile.height) > 0.6:
            rows[-1].append(tile)
        else:
            rows.append([tile])
    grids: list[list[list[Tile]]] = []
    for row in rows:
        row.sort(key=lambda tile: tile.left)
        if grids and _is_below(grids[-1][-1], row):
            grids[-1].append(row)
        else:
            grids.append([row])
    return (grid for grid in grids if len(grid) > 1)


def _overlap(start: float, length: float, other: float, other_length: float) -> float:
    """As a share of the shorter."""
    return (min(start + length, other + other_length) - max(start, other)) / max(
        min(length, other_length), 1e-9
    )


def _is_below(above: list[Tile], row: list[Tile]) -> bool:
    return (
        len(above) == len(row) > 1
        and all(_overlap(a.left, a.width, b.left, b.width) < 0.2 for a, b in pairwise(row))
        and all(
            _overlap(a.left, a.width, b.left, b.width) > 0.8
            and b.top - a.top - a.height < 2 * max(a.height, b.height)
            for a, b in zip(above, row, strict=True)
        )
    )


def _arranged(rows: list[list[str]]) -> list[Part]:
    """Only amounts show which way a grid is to be read."""
    columns = [list(column) for column in zip(*rows, strict=True)]
    if len(columns) == 2 and (pairs := _paired(*columns)):
        return pairs
    if len(columns) == 2 and len(rows) > 2 and not any(map(_AMOUNT.match, columns[0])):
        return []  # names and values, but too few amounts to be sure
    bands = [_paired(upper, lower) for upper, lower in zip(rows[::2], rows[1::2], strict=False)]
    # Its first column names the rows, unless that is only a card whose price is "Free".
    is_a_table = len(rows) > 2 and not any(map(_AMOUNT.match, columns[0]))
    if len(rows) % 2 == 0 and all(bands) and not is_a_table:
        return [pair for band in bands for pair in band]
    if any(map(_AMOUNT.match, rows[0])) or not any(_paired(rows[0], row) for row in rows[1:]):
        return []
    if is_a_table:
        return table_rows(rows[:1], rows[1:], is_marked=True)
    return [Part(f"{name.rstrip(': ')}: {'; '.join(rest)}") for name, *rest in columns]


def _paired(one: list[str], other: list[str]) -> list[Part]:
    """Each name with its value, if one side has no amounts and the other has mostly those."""
    for names, values in ((one, other), (other, one)):
        is_count = values == [str(number) for number in range(1, len(values) + 1)]
        amounts = sum(bool(_AMOUNT.match(value)) for value in values)
        if 2 * amounts > len(values) and not is_count and not any(map(_AMOUNT.match, names)):
            return [Part(f"{name.rstrip(': ')}: {value}") for name, value in zip(names, values, strict=True)]
    return []
