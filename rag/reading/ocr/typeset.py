"""Turns what OCR saw into lines as regular as a text layer's, which the layout code expects."""

import math
from statistics import median

from rag.reading.ocr.pieces import Sighting
from rag.reading.ocr.sight import turn_between
from rag.reading.pdf.lines import Line, Page
from rag.reading.pdf.scripts import UNSPACED

_BODY_SIZE = 10.0  # a picture has no true size, so each page is scaled to give its usual type this one
_TYPE_SHARE = 0.8  # of a strip's thickness
_SAME_SIZE = 0.7, 1.35  # capitals and descenders alone make strips differ by this much
_SAME_EDGE = 4.0


def set_page(number: int, sightings: list[Sighting], angle: float, width: int, height: int) -> Page:
    """One line for each sighting, in the same order, on a page that is turned straight."""
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    usual = median(seen.strip.thickness for seen in sightings for _ in seen.text)
    usual_pitch = median(pitch for seen in sightings for pitch in [_pitch(seen)] * len(seen.text))
    scale = _BODY_SIZE / (_TYPE_SHARE * usual)
    page_width = (abs(cos) * width + abs(sin) * height) * scale
    page_height = (abs(sin) * width + abs(cos) * height) * scale
    lines = []
    for seen in sightings:
        strip = seen.strip
        across, down = (strip.x - width / 2) * scale, (strip.y - height / 2) * scale
        x, y = page_width / 2 + across * cos + down * sin, page_height / 2 - across * sin + down * cos
        # Thickness alone is a rough measure, and pitch alone would enlarge capitals.
        taller = strip.thickness / usual
        ratio = math.sqrt(taller * min(_pitch(seen) / usual_pitch, max(taller, 1) ** 3))
        plain = _SAME_SIZE[0] < ratio < _SAME_SIZE[1] or len(seen.text) < 4
        size = _BODY_SIZE if plain else max(round(_BODY_SIZE * ratio), 1)
        sideways = abs(turn_between(strip.angle, angle)) > 45
        reach = size / 2 if sideways else max(strip.length - 0.35 * strip.thickness, 1) * scale / 2
        aside = sideways and strip.length * scale > 10 * _BODY_SIZE
        lines.append(
            Line(seen.text, x - reach, y - 0.55 * size, x + reach, y + 0.55 * size, size, aside=aside)
        )
    lefts, rights = _aligned([line.left for line in lines]), _aligned([line.right for line in lines])
    for line in lines:
        line.left, line.right = lefts[line.left], max(rights[line.right], lefts[line.left] + 1)
    return Page(number, page_height, lines)


def _pitch(seen: Sighting) -> float:
    return seen.strip.length / (len(seen.text) + len(UNSPACED.findall(seen.text)))


def _aligned(edges: list[float]) -> dict[float, float]:
    """Edges that nearly agree are given one place, the most crowded first."""
    near = {edge: [other for other in edges if abs(other - edge) < _SAME_EDGE] for edge in edges}
    places: dict[float, float] = {}
    for edge in sorted(near, key=lambda edge: -len(near[edge])):
        if edge not in places:
            place = median(near[edge])
            places |= {other: place for other in near[edge] if other not in places}
    return places
