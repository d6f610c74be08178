"""The two PP-OCR models in rapidocr's wheel. Its own code, which can download others, is never imported."""

import math
import os
from dataclasses import dataclass
from importlib.metadata import distribution
from typing import Any

import cv2
import numpy as np

from rag.models.encoders.runtime import onnx_runtime

LINE_HEIGHT = 48  # pixels, as the recogniser takes a line
_STRIDE = 32  # the detector's sides are multiples of it
_MOST_THREADS = 4
_LIKELY_SPACE = 0.05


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
