"""Lays a chart out at a given width, as shapes that SVG and PNG draw alike."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from itertools import groupby
from typing import Literal, NamedTuple

from rag.results.chart import Chart, Series, figure

TYPE_SIZE, LINE, BAR, GAP, MARGIN = 12, 17, 15, 8, 4
MOST_DOTS = 40
# On white. The page's styles replace them, by these names.
COLOURS = {
    "ink": "#222724",
    "muted": "#62675f",
    "rule": "#e2ded5",
    "series-0": "#1f6656",
    "series-1": "#c9741a",
    "series-2": "#4a86d0",
    "series-3": "#8a3577",
    "series-4": "#85888a",
}
_SCALES = ((12, "T"), (9, "B"), (6, "M"), (3, "k"))

Anchor = Literal["start", "middle", "end"]


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    colour: str
    radius: float = 2


class Path(NamedTuple):
    points: Sequence[tuple[float, float]]
    colour: str
    width: float = 1


class Words(NamedTuple):
    x: float
    y: float  # the baseline
    text: str
    colour: str = "ink"
    anchor: Anchor = "start"
    size: float = TYPE_SIZE


@dataclass
class Drawing:
    width: int
    description: str
    height: float = 0
    shapes: list[Box | Path | Words] = field(default_factory=list)

    def write(self, text: str, colour: str = "ink", size: float = TYPE_SIZE, lines: int = 1) -> None:
        """Below what is there. The last line is shortened if it must be."""
        room, words = (self.width - 2 * MARGIN) * TYPE_SIZE / size, text.split()
        while words:
            lines -= 1
            fitting = (n for n in range(min(len(words), 40), 0, -1) if _width(" ".join(words[:n])) <= room)
            taken = next(fitting, 1) if lines else len(words)
            self.shapes.append(
                Words(MARGIN, self.height + size, _cut(" ".join(words[:taken]), room), colour, size=size)
            )
            self.height, words = self.height + size + 5, words[taken:]


def draw(chart: Chart, width: int) -> Drawing:
    drawing = Drawing(width, chart.description)
    drawing.write(chart.title, size=14, lines=2)
    drawing.write(chart.note, "muted", lines=3)
    for panel in chart.panels:
        drawing.height += GAP
        if panel[1:] or chart.panels[1:]:
            _legend(drawing, panel)
        if chart.times:
            _lines(drawing, chart.labels, chart.times, panel, 130 if chart.panels[1:] else 190)
        else:
            _bars(drawing, chart.labels, panel)
    return drawing


def _legend(drawing: Drawing, panel: Sequence[Series]) -> None:
    x: float = MARGIN
    for n, series in enumerate(panel):
        name = _cut(series.name, drawing.width - 30)
        if n and x + 15 + _width(name) > drawing.width:
            x, drawing.height = MARGIN, drawing.height + LINE
        drawing.shapes += [
            Box(x, drawing.height + 3, 10, 10, f"series-{n}"),
            Words(x + 15, drawing.height + 12, name),
        ]
        x += _width(name) + 28
    drawing.height += LINE + GAP


def _bars(drawing: Drawing, labels: Sequence[str], panel: Sequence[Series]) -> None:
    """They lie flat, so that a label has room: beside its bars, or above them if any is long."""
    longest = max(map(_width, labels))
    is_beside = longest <= 0.36 * drawing.width
    left = MARGIN + (longest + GAP if is_beside else 0)
    values = [Decimal(0), *(value for series in panel for value in series.known)]
    low, span = min(values), (max(values) - min(values)) or 1
    widest = max((_width(series.shown(value)) for series in panel for value in series.known), default=0)
    room = max(drawing.width - MARGIN - left - widest - 6, 20)

    def x_of(value: Decimal) -> float:
        return left + room * float((value - low) / span)

    zero = x_of(Decimal(0))
    for at, label in enumerate(labels):
        top = drawing.height
        if is_beside:
            middle = top + (BAR + 2) * (len(panel) - 1) / 2
            drawing.shapes.append(Words(left - GAP, middle + 12, label, anchor="end"))
        else:
            drawing.write(label, lines=2)
            top = drawing.height
        for n, series in enumerate(panel):
            y, value = drawing.height, series.values[at]
            start, end = sorted([zero, x_of(value or Decimal(0))])
            if value:
                drawing.shapes.append(Box(start, y, max(end - start, 1), BAR, f"series-{n}"))
            drawing.shapes.append(
                Words(end + 6, y + 12, "–" if value is None else series.shown(value), "muted")
            )
            drawing.height += BAR + 2
        drawing.shapes.append(Path([(zero, top - 2), (zero, drawing.height)], "muted"))
        drawing.height += 5


def _lines(
    drawing: Drawing, labels: Sequence[str], times: Sequence[float], panel: Sequence[Series], height: int
) -> None:
    ticks = _ticks([value for series in panel for value in series.known])
    names = _tick_names(ticks, panel[0])
    left, right, top = MARGIN + max(map(_width, names)) + GAP, drawing.width - GAP, drawing.height + 6

    def y_of(value: Decimal) -> float:
        return top + height * float((ticks[-1] - value) / (ticks[-1] - ticks[0]))

    for tick, name in zip(ticks, names, strict=True):
        rule = Path([(left, y_of(tick)), (right, y_of(tick))], "rule" if tick else "muted")
        drawing.shapes += [rule, Words(left - GAP, y_of(tick) + 4, name, "muted", "end")]
    xs = [left + 6 + (right - left - 12) * (time - times[0]) / (times[-1] - times[0]) for time in times]
    for n, series in enumerate(panel):
        points = [
            None if value is None else (x, y_of(value)) for x, value in zip(xs, series.values, strict=True)
        ]
        for _, run in groupby(points, bool):  # a missing value breaks the line
            joined = list(filter(None, run))
            drawing.shapes += [Path(joined, f"series-{n}", 2)] if joined[1:] else []
            dots = joined if len(xs) <= MOST_DOTS or len(joined) == 1 else []
            drawing.shapes += [Box(x - 3, y - 3, 6, 6, f"series-{n}", 3) for x, y in dots]
    bottom, free = top + height, 0.0
    for x, label in zip(xs, labels, strict=True):
        half = _width(label) / 2
        middle = min(max(x, half), drawing.width - half)
        if middle - half >= free:
            drawing.shapes.append(Path([(x, bottom), (x, bottom + 5)], "muted"))
            drawing.shapes.append(Words(middle, bottom + 19, label, "muted", "middle"))
            free = middle + half + 2 * GAP
    drawing.height = bottom + 26


def _ticks(values: Sequence[Decimal]) -> list[Decimal]:
    """Round figures around the values, from zero unless that would flatten them."""
    low, high = min(values), max(values)
    if high == low or high - low > max(abs(low), abs(high)) / 2:
        low, high = min(low, Decimal(0)), max(high, Decimal(0))
    high += high == low
    least = (high - low) / 5
    step = next(
        size for n in (1, 2, 5, 10) if (size := Decimal(n).scaleb(least.adjusted()).normalize()) >= least
    )
    first, last = (low / step).to_integral(ROUND_FLOOR), (high / step).to_integral(ROUND_CEILING)
    return [n * step for n in range(int(first), int(last) + 1)]


def _tick_names(ticks: Sequence[Decimal], series: Series) -> list[str]:
    largest, step = max(map(abs, ticks)).adjusted(), (ticks[1] - ticks[0]).adjusted()
    power, letter = next((each for each in _SCALES if 3 < largest >= each[0] <= step + 1), (0, ""))
    if step < -2 and largest > step + 2:  # rounding would make them alike
        return [f"{tick:f}" for tick in ticks]
    return [
        series.shown(tick).replace(figure(abs(tick)), figure(abs(tick).scaleb(-power).normalize()) + letter)
        if tick
        else "0"
        for tick in ticks
    ]


def _width(text: str) -> float:
    """In a wide font, since the reader's is not known."""
    return TYPE_SIZE * sum(map(_ems, text))


def _ems(char: str) -> float:
    if unicodedata.combining(char):
        return 0
    if unicodedata.east_asian_width(char) in "WF" or char in "mwMW%@…—шщжюШЩЖЮ":
        return 1
    return 0.36 if char in " .,:;'|iljtfI()-" else 0.76 if char.isupper() else 0.64


def _cut(text: str, room: float) -> str:
    """In the middle, since long labels often begin alike."""
    cut, kept = text, min(len(text), 200)
    while kept and _width(cut) > room:
        kept -= 1
        cut = f"{text[: kept - kept // 3]}…{text[len(text) - kept // 3 :]}"
    return cut
