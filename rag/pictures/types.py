"""What travels between the viewer's worker and the gallery."""

from collections.abc import Sequence
from typing import NamedTuple

WHOLE = "page"  # the region that is all of a page
REDRAWN = "chart"  # opens the region of a slide's chart
# What people call a chart, and what PPTX and ODP do.
FORMS = {
    **dict.fromkeys(("pie", "doughnut", "donut"), ("pie", "doughnut", ":circle", ":ring")),
    **dict.fromkeys(("bar", "column"), ("bar",)),
    **{form: (form,) for form in ("line", "area", "scatter", "bubble", "radar")},
}

Scanned = tuple[str, Sequence[float]]  # a line that OCR read, and its edges as fractions of the page


class Entry(NamedTuple):
    page: int
    region: str
    caption: str
    words: str  # its labels, or the description that its author gave it
