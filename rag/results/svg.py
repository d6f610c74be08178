"""A drawing as SVG, for the page and as a file."""

from xml.etree.ElementTree import Element, SubElement, tostring

from rag.results.drawing import COLOURS, Box, Drawing, Path

BORDER = 16  # around a file's chart


def to_svg(drawing: Drawing, is_file: bool = False) -> str:
    """A file has a white ground, since it may be put on any other."""
    border = BORDER if is_file else 0
    width, height = drawing.width + 2 * border, round(drawing.height) + 2 * border
    root = Element("svg", _set(xmlns="http://www.w3.org/2000/svg", width=width, height=height))
    root.attrib |= _set(viewBox=f"{-border} {-border} {width} {height}", role="img", direction="ltr")
    root.attrib |= _set(aria_label=drawing.description, font_family="system-ui, sans-serif")
    if is_file:
        SubElement(root, "rect", _set(x=-border, y=-border, width=width, height=height, fill="#fff"))
    for shape in drawing.shapes:
        colour = COLOURS[shape.colour]
        if isinstance(shape, Path):
            points = " ".join(f"{x:.1f},{y:.1f}" for x, y in shape.points)
            stroke = _set(stroke=colour, stroke_width=shape.width, stroke_linejoin="round", fill="none")
            node = SubElement(root, "polyline", stroke, points=points)
        elif isinstance(shape, Box):
            size = _set(x=shape.x, y=shape.y, width=shape.width, height=shape.height, rx=shape.radius)
            node = SubElement(root, "rect", size, fill=colour)
        else:
            place = _set(x=shape.x, y=shape.y, text_anchor=shape.anchor, font_size=shape.size)
            node = SubElement(root, "text", place, fill=colour)
            node.text = shape.text
        node.set("data-colour", shape.colour)
    return tostring(root, encoding="unicode")


def _set(**values: str | float) -> dict[str, str]:
    return {
        name.replace("_", "-"): value if isinstance(value, str) else f"{round(value, 1):g}"
        for name, value in values.items()
    }
