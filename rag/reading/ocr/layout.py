"""Gives the layout code lines as regular as a text layer's, and finds them again in the blocks it makes."""

import math
from collections import defaultdict
from dataclasses import replace
from itertools import groupby
from statistics import median

from rag.reading.blocks import Block, Box
from rag.reading.ocr.recognition import OcrLine, Strip, turn_between
from rag.reading.pdf.lines import UNSPACED, Line, TextPage, group_rows

_BODY_SIZE = 10.0  # a picture has no true size, so each page is scaled to give its usual type this one
_TYPE_SHARE = 0.8  # of a strip's thickness
_SAME_SIZE = 0.7, 1.35  # capitals and descenders alone make strips differ by this much
_SAME_EDGE = 4.0


def set_page(number: int, ocr_lines: list[OcrLine], angle: float, width: int, height: int) -> TextPage:
    """One line for each ocr_line, in the same order, on a page that is turned straight."""
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    usual = median(seen.strip.thickness for seen in ocr_lines for _ in seen.text)
    usual_pitch = median(pitch for seen in ocr_lines for pitch in [_pitch(seen)] * len(seen.text))
    scale = _BODY_SIZE / (_TYPE_SHARE * usual)
    page_width = (abs(cos) * width + abs(sin) * height) * scale
    page_height = (abs(sin) * width + abs(cos) * height) * scale
    lines = []
    for seen in ocr_lines:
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
    return TextPage(number, page_height, lines)


def _pitch(seen: OcrLine) -> float:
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


def in_row_order(page: TextPage, ocr_lines: list[OcrLine]) -> list[OcrLine]:
    of_line = {id(line): seen for line, seen in zip(page.lines, ocr_lines, strict=True)}
    return [of_line[id(line)] for row in group_rows(page.lines) for line in row]


def with_boxes(blocks: list[Block], ocr_lines: list[OcrLine], width: int, height: int) -> list[Block]:
    """For one page, with its lines in row order. Only letters and digits count, as layout keeps those."""
    places = [(n, at) for n, block in enumerate(blocks) for at, c in enumerate(block.text) if c.isalnum()]
    letters = "".join(blocks[n].text[at] for n, at in places)
    word_edges = {
        0,
        len(places),
        *(k for k in range(1, len(places)) if places[k] != (places[k - 1][0], places[k - 1][1] + 1)),
    }
    keys = ["".join(filter(str.isalnum, seen.text)) for seen in ocr_lines]
    unused: dict[str, list[int]] = defaultdict(list)
    for index, key in enumerate(keys):
        unused[key[:1]].append(index)
    boxes: list[list[Box]] = [[] for _ in blocks]
    done, last = 0, -1
    while done < len(letters):
        fitting = [index for index in unused[letters[done]] if letters.startswith(keys[index], done)]
        # A name that is repeated over several columns was seen once, and must not take a cell's figure.
        fitting = [
            i
            for i in fitting
            if i == last + 1
            or len(keys[i]) > 3
            or not keys[i].isascii()
            or {done, done + len(keys[i])} <= word_edges
        ]
        if not fitting:
            done += 1
            continue
        following = [index for index in fitting if index == last + 1]
        last = min(following or fitting, key=lambda index: (-len(keys[index]), index < last, index))
        unused[letters[done]].remove(last)
        count, share = len(keys[last]), 0.0
        # A line may hold both a heading and the start of its paragraph.
        for n, run in groupby(places[done : done + count], lambda place: place[0]):
            offsets = [at for _, at in run]
            span = _with_punctuation(blocks[n].text, offsets[0], offsets[-1] + 1, boxes[n])
            part = share, (share := share + len(offsets) / count)
            boxes[n].append((*span, *_bounds(ocr_lines[last].strip.part(*part), width, height)))
        done += count
    return [replace(block, boxes=tuple(own)) for block, own in zip(blocks, boxes, strict=True)]


def _with_punctuation(text: str, start: int, end: int, earlier: list[Box]) -> tuple[int, int]:
    floor = earlier[-1][1] if earlier else 0
    while start > floor and not (text[start - 1].isalnum() or text[start - 1] == " "):
        start -= 1
    while end < len(text) and not (text[end].isalnum() or text[end] == " "):
        end += 1
    return start, end


def _bounds(strip: Strip, width: int, height: int) -> tuple[float, float, float, float]:
    cos, sin = math.cos(math.radians(strip.angle)), math.sin(math.radians(strip.angle))
    x, y, length = strip.x, strip.y, strip.length
    across = (abs(cos) * length + abs(sin) * strip.thickness) / 2
    down = (abs(sin) * length + abs(cos) * strip.thickness) / 2
    edges = (x - across) / width, (y - down) / height, (x + across) / width, (y + down) / height
    left, top, right, bottom = (round(min(max(edge, 0.0), 1.0), 4) for edge in edges)
    return left, top, right, bottom
