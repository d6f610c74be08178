"""Finds the lines that OCR saw in the blocks that were laid out from them."""

import math
from collections import defaultdict
from dataclasses import replace
from itertools import groupby

from rag.reading.blocks import Block, Box
from rag.reading.ocr.models import Strip
from rag.reading.ocr.pieces import Sighting
from rag.reading.pdf.lines import Page, group_rows


def in_row_order(page: Page, sightings: list[Sighting]) -> list[Sighting]:
    of_line = {id(line): seen for line, seen in zip(page.lines, sightings, strict=True)}
    return [of_line[id(line)] for row in group_rows(page.lines) for line in row]


def with_boxes(blocks: list[Block], sightings: list[Sighting], width: int, height: int) -> list[Block]:
    """For one page, with its sightings in row order. Only letters and digits count, as layout keeps those."""
    places = [(n, at) for n, block in enumerate(blocks) for at, c in enumerate(block.text) if c.isalnum()]
    letters = "".join(blocks[n].text[at] for n, at in places)
    keys = ["".join(filter(str.isalnum, seen.text)) for seen in sightings]
    unused: dict[str, list[int]] = defaultdict(list)
    for index, key in enumerate(keys):
        unused[key[:1]].append(index)
    boxes: list[list[Box]] = [[] for _ in blocks]
    done, last = 0, -1
    while done < len(letters):
        fitting = [index for index in unused[letters[done]] if letters.startswith(keys[index], done)]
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
            boxes[n].append((*span, *_bounds(sightings[last].strip.part(*part), width, height)))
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
