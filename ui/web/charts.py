"""An answer's chart. It is drawn for a phone too, where the wide one's type would be too small."""

from markupsafe import Markup

from rag.results.chart import chart_of
from rag.results.drawing import draw
from rag.results.files import WIDTH
from rag.results.svg import to_svg
from rag.types import Table

NARROW = 320  # pixels


def chart_html(table: Table | None) -> Markup:
    chart = chart_of(table)
    return Markup("".join(to_svg(draw(chart, width)) for width in (NARROW, WIDTH)) if chart else "")
