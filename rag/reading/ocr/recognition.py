"""Finds and reads the lines of one picture, whichever way up it is.

It runs the two PP-OCR models in rapidocr's wheel. rapidocr's own code, which can download others, is never
imported.
"""

import math
import os
import re
from dataclasses import dataclass, replace
from importlib.metadata import distribution
from itertools import pairwise
from statistics import fmean, median
from typing import Any

import cv2
import numpy as np

from rag.models.encoders.runtime import onnx_runtime
from rag.reading.blocks import Progress

LINE_HEIGHT = 48  # pixels, as the recogniser takes a line
_STRIDE = 32  # the detector's sides are multiples of it
_MOST_THREADS = 4
_LIKELY_SPACE = 0.05

# In line thicknesses:
_CELL_GAP = 1.7  # between the middles of two letters
_LETTER_REACH = 0.7  # from a letter's middle, within which ink belongs to it
_UNREAD = 0.5  # of ink that belongs to no letter

_SURE_RUN = 10  # characters; shorter runs among unread ink are lookalikes from another script
_SPACE_IN_CJK = re.compile(
    "(?<=[\u3001-\u30ff\u3400-\u9fff\uff00-\uff65]) (?=[\u3001-\u30ff\u3400-\u9fff\uff00-\uff65])"
)

_FIRST_LOOK = 1_200_000  # pixels that the detector is shown
_CLOSEST_LOOK = 4_000_000
_THIN = 13  # pixels; the detector runs thinner lines together
_LONGEST_LINE = 6400  # pixels that the recogniser is shown
_SQUEEZE = 0.8  # of a line's length, at which the recogniser keeps the spaces of blurred type
_SHARP = 26  # pixels; a thinner line is blurred once it is enlarged
_ROOM = 20  # pixels that the recogniser needs for a letter, or it drops narrow ones
_SAMPLE = 5  # lines that decide which way up a page is
_STOPS = ",.;:，。"
_SURE_STOP = 0.7
_OVERRUN = 0.6  # times a line's thickness


@dataclass(frozen=True, slots=True)
class Strip:
    """A turned rectangle around a line of text, in pixels."""

    x: float
    y: float
    length: float
    thickness: float
    angle: float  # of its length, in degrees clockwise

    def part(self, start: float, end: float) -> "Strip":
        """From one share of its length to another."""
        shift, turn = ((start + end) / 2 - 0.5) * self.length, math.radians(self.angle)
        x, y = self.x + shift * math.cos(turn), self.y + shift * math.sin(turn)
        return Strip(x, y, (end - start) * self.length, self.thickness, self.angle)


@dataclass(frozen=True, slots=True)
class Letter:
    text: str
    place: float  # along the line, 0 to 1
    confidence: float


class OcrModels:
    def __init__(self) -> None:
        self._detector = _session("PP-OCRv6_det_small.onnx")
        self._recogniser = _session("PP-OCRv6_rec_small.onnx")
        listed = self._recogniser.get_modelmeta().custom_metadata_map["character"]
        self._alphabet = ["", *listed.split("\n"), " "]

    def find_text(self, picture: np.ndarray, scale: float) -> list[Strip]:
        """Looks at the picture at `scale` times its size."""
        height, width = (max(round(side * scale), 1) for side in picture.shape[:2])
        method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
        small = cv2.resize(picture, (width, height), interpolation=method)
        # Text that touches an edge is found badly.
        edge = _STRIDE // 2
        sides = edge, edge + -height % _STRIDE, edge, edge + -width % _STRIDE
        paper = np.median(small[::8, ::8], axis=(0, 1)).tolist()
        padded = cv2.copyMakeBorder(small, *sides, cv2.BORDER_CONSTANT, value=paper)
        chances = _run(self._detector, padded)[0]
        cores = (chances > 0.3).astype(np.uint8)
        strips = []
        for outline in cv2.findContours(cores, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
            (x, y), (length, thickness), angle = cv2.minAreaRect(outline)
            if min(length, thickness) < 2 or _mean_within(chances, outline) < 0.5:
                continue
            if thickness > length:
                length, thickness, angle = thickness, length, angle + 90
            length, thickness = length + 1, thickness + 1
            # The model marks only a line's core, which is smaller by a share of its area over its perimeter.
            rim = 1.6 * length * thickness / (length + thickness)
            box = x + 0.5 - edge, y + 0.5 - edge, length + rim, thickness + rim
            x, y, length, thickness = (value / scale for value in box)
            strips.append(Strip(x, y, length, thickness, angle))
        return strips

    def read_line(self, line: np.ndarray) -> list[Letter]:
        chances = _run(self._recogniser, line)
        best = chances.argmax(axis=1)
        # In small or tight type the model doubts its spaces, and would run words together.
        best[(best == 0) & (chances[:, -1] > _LIKELY_SPACE)] = len(self._alphabet) - 1
        # A letter may last for several steps, and 0 stands for none.
        starts = np.flatnonzero(np.diff(best, prepend=-1))
        peaks = np.maximum.reduceat(chances[np.arange(len(best)), best], starts)
        return [
            Letter(self._alphabet[best[step]], (step + 0.5) / len(best), peak)
            for step, peak in zip(starts.tolist(), peaks.tolist(), strict=True)
            if best[step]
        ]


def _mean_within(chances: np.ndarray, outline: np.ndarray) -> float:
    left, top, across, down = cv2.boundingRect(outline)
    mask = np.zeros((down, across), np.uint8)
    cv2.fillConvexPoly(mask, cv2.convexHull(outline - np.array([left, top], np.int32)), 1)
    return float(chances[top : top + down, left : left + across][mask > 0].mean())


def _run(session: Any, picture: np.ndarray) -> np.ndarray:
    channels = picture.transpose(2, 0, 1)[None, ::-1]  # the models take BGR
    return session.run(None, {"x": np.ascontiguousarray(channels, dtype=np.float32) / 127.5 - 1})[0][0]


def _session(name: str) -> Any:
    runtime = onnx_runtime()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = min(os.cpu_count() or 1, _MOST_THREADS)
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.enable_mem_pattern = False  # it would keep a plan for every length of line
    options.log_severity_level = 3
    path = distribution("rapidocr").locate_file(f"rapidocr/models/{name}")
    return runtime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])


@dataclass(frozen=True, slots=True)
class OcrLine:
    text: str  # empty for writing that was seen but not read
    confidence: float
    strip: Strip  # its angle is the direction of reading


def recognize_lines(
    picture: np.ndarray, models: OcrModels, progress: Progress
) -> tuple[list[OcrLine], float]:
    """The lines, and the angle at which the page's text runs."""
    strips = _find(picture, models, progress)
    if not strips:
        return [], 0.0
    angle = _direction(picture, strips, models)
    ocr_lines = []
    for done, found in enumerate(strips):
        progress(0.2 + 0.8 * done / len(strips))
        readings = [(strip, *_read(picture, strip, models)) for strip in _ways(found, angle)]
        ocr_lines += split_line(*max(readings, key=lambda reading: _evidence(reading[2])))
    return ocr_lines, angle


def turn_between(one: float, other: float, period: float = 360) -> float:
    return (one - other + period / 2) % period - period / 2


def _find(picture: np.ndarray, models: OcrModels, progress: Progress) -> list[Strip]:
    pixels = picture.shape[0] * picture.shape[1]
    closest = min(math.sqrt(_CLOSEST_LOOK / pixels), 2.0)
    # A long receipt or screenshot is as wide as any page.
    scale = min(max(math.sqrt(_FIRST_LOOK / pixels), 700 / min(picture.shape[:2])), closest, 1.5)
    strips = models.find_text(picture, scale)
    progress(0.1)
    thickness = median(strip.thickness for strip in strips) * scale if strips else _THIN
    if thickness < _THIN and closest > 1.2 * scale:
        return models.find_text(picture, min(closest, scale * 1.4 * _THIN / thickness))
    return strips


def _direction(picture: np.ndarray, strips: list[Strip], models: OcrModels) -> float:
    lines = [strip for strip in strips if strip.length > 2.5 * strip.thickness]
    if not lines:
        return 0.0
    # The angle that most length agrees with. A line looks the same after half a turn.
    lines = sorted(lines, key=lambda strip: -strip.length)[:200]
    groups = ([s for s in lines if abs(turn_between(s.angle, one.angle, 180)) < 5] for one in lines)
    agreed = max(groups, key=lambda group: sum(strip.length for strip in group))
    longer = agreed[: len(agreed) // 2 + 1]
    offset = median(turn_between(strip.angle, agreed[0].angle, 180) for strip in longer)
    angle = _sharpest_angle(picture, turn_between(agreed[0].angle + offset, 0, 180), strips)

    def legibility(way: float) -> float:
        sample = (_ways(strip, way)[0] for strip in longer[:: len(longer) // _SAMPLE + 1])
        starts = (replace(strip, length=min(strip.length, 10 * strip.thickness)) for strip in sample)
        return sum(_evidence(models.read_line(_cut_out(picture, strip))) for strip in starts)

    benefit_of_doubt = 1.1 if abs(angle) < 45 else 1.0
    return angle + 180 if legibility(angle + 180) > benefit_of_doubt * legibility(angle) else angle


def _sharpest_angle(picture: np.ndarray, rough: float, strips: list[Strip]) -> float:
    """Along which the ink falls most cleanly into rows. Half a degree off would shift a wide table's rows."""
    scale = min(1.0, 16 / median(strip.thickness for strip in strips))
    size = max(round(picture.shape[1] * scale), 1), max(round(picture.shape[0] * scale), 1)
    grey = cv2.resize(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_AREA)
    written = np.zeros(grey.shape, np.uint8)
    for s in strips:
        box = (s.x * scale, s.y * scale), (s.length * scale, s.thickness * scale), s.angle
        cv2.fillConvexPoly(written, cv2.boxPoints(box).astype(np.int32), 1)
    ink = np.argwhere((cv2.absdiff(grey, cv2.medianBlur(grey, 31)) > 25) & (written > 0))
    if not len(ink):
        return rough
    ink = ink[:: len(ink) // 100_000 + 1]
    ys, xs = (ink + np.random.default_rng(0).random(ink.shape)).T  # or the grid of pixels would win

    def sharpness(angle: float) -> float:
        depths = ys * math.cos(math.radians(angle)) - xs * math.sin(math.radians(angle))
        return float((np.diff(np.bincount((depths - depths.min()).astype(int))) ** 2).sum())

    return max((rough + step / 10 for step in range(-25, 26)), key=sharpness)


def _evidence(letters: list[Letter]) -> float:
    return sum(letter.confidence**4 for letter in letters if letter.text != " ")


def _ways(strip: Strip, page_angle: float) -> list[Strip]:
    """The directions in which the strip may have to be read."""
    turn = turn_between(strip.angle, page_angle, 180)
    if strip.length > 2.5 * strip.thickness:
        along = replace(strip, angle=page_angle + turn)
        return [along] if abs(turn) < 45 else [along, replace(along, angle=along.angle + 180)]
    # Too short to show its own direction.
    if abs(turn) < 45:
        return [replace(strip, angle=page_angle)]
    return [Strip(strip.x, strip.y, strip.thickness, strip.length, page_angle)]


def _cut_out(picture: np.ndarray, strip: Strip, squeeze: float = _SQUEEZE) -> np.ndarray:
    cos, sin = math.cos(math.radians(strip.angle)), math.sin(math.radians(strip.angle))
    width, height = max(round(strip.length), 1), max(round(strip.thickness), 1)
    x = strip.x - 0.5 - (cos * (width - 1) - sin * (height - 1)) / 2
    y = strip.y - 0.5 - (sin * (width - 1) + cos * (height - 1)) / 2
    matrix = np.array([[cos, -sin, x], [sin, cos, y]])
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    line = cv2.warpAffine(picture, matrix, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    size = min(max(round(squeeze * width * LINE_HEIGHT / height / 8) * 8, 16), _LONGEST_LINE), LINE_HEIGHT
    return cv2.resize(line, size, interpolation=cv2.INTER_AREA if height > LINE_HEIGHT else cv2.INTER_CUBIC)


def _read(picture: np.ndarray, strip: Strip, models: OcrModels) -> tuple[np.ndarray, list[Letter]]:
    """Looks a little past the line's end, where the detector often leaves out a comma or a full stop."""
    reach = 1 + _OVERRUN * strip.thickness / strip.length
    sharp = strip.thickness >= _SHARP
    line = _cut_out(picture, strip.part(0, reach), 1.0 if sharp else _SQUEEZE)
    letters = models.read_line(line)
    if sharp and (crowding := _ROOM * len(letters) / line.shape[1]) > 1.25:
        line = _cut_out(picture, strip.part(0, reach), crowding)
        letters = models.read_line(line)
    letters = [replace(letter, place=letter.place * reach) for letter in letters]
    end = 1 + 0.1 * strip.thickness / strip.length
    own = [letter for letter in letters if letter.place < end or letter.text in _STOPS]
    if own and own[-1].text in _STOPS and own[-1].confidence < _SURE_STOP:
        own.pop()  # blank paper tempts the model to end the sentence
    return line[:, : max(round(line.shape[1] / reach), 1)], own


def split_line(strip: Strip, line: np.ndarray, letters: list[Letter]) -> list[OcrLine]:
    inked = [at for at, letter in enumerate(letters) if letter.text.strip()]
    if not inked:
        return [OcrLine("", 0.0, strip)]
    unit = strip.thickness / strip.length
    gaps = [(a, b) for a, b in pairwise(inked) if letters[b].place - letters[a].place > _CELL_GAP * unit]
    firsts, lasts = [inked[0], *(b for _, b in gaps)], [*(a for a, _ in gaps), inked[-1]]
    unread = _unread_share(line, [letters[at].place for at in inked], unit)
    passed_over = unread > _UNREAD * unit
    # Writing is about half ink.
    pieces = [OcrLine("", 0.0, strip.part(0, min(2 * unread, 1)))] if passed_over else []
    for first, last in zip(firsts, lasts, strict=True):
        start = 0.0 if first == inked[0] else letters[first].place - 0.4 * unit
        end = 1.0 if last == inked[-1] else letters[last].place + 0.4 * unit
        own = letters[first : last + 1]
        text = _SPACE_IN_CJK.sub("", " ".join("".join(letter.text for letter in own).split()))
        confidence = fmean(letter.confidence for letter in own if letter.text.strip())
        if not passed_over or len(text) >= _SURE_RUN or any(map(str.isdigit, text)):
            pieces.append(OcrLine(text, confidence, strip.part(start, max(end, start + 0.1 * unit))))
    return pieces


def _unread_share(line: np.ndarray, places: list[float], unit: float) -> float:
    """The model says nothing, and shows no doubt, where it meets letters that it does not know."""
    height, width = line.shape[:2]
    grey = cv2.cvtColor(line, cv2.COLOR_RGB2GRAY)
    dark = cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU)[1] == 0
    ink = (dark if dark.mean() < 0.5 else ~dark)[height // 4 : -height // 4]
    written = ink.mean(axis=0) > 0.25  # thicker than a rule or a row of dots
    for place in places:
        start, end = (max(round((place + side * _LETTER_REACH * unit) * width), 0) for side in (-1, 1))
        written[start:end] = False
    return float(written.mean())
