"""What travels between the viewer's worker and the gallery."""

from collections.abc import Sequence
from typing import NamedTuple

WHOLE = "page"  # the region that is all of a page
REDRAWN = "chart"  # opens the region of a slide's chart

Scanned = tuple[str, Sequence[float]]  # a line that OCR read, and its edges as fractions of the page


class Entry(NamedTuple):
    page: int
    region: str
    caption: str
    words: str  # its labels, or the description that its author gave it
