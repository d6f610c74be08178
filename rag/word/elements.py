"""Word's paragraphs and runs. Word refuses a file whose properties are not in the schema's order."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from itertools import groupby
from typing import TypeAlias

from lxml import etree

Element: TypeAlias = etree._Element

OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
NAMESPACES = {"w": "http://schemas.openxmlformats.org/wordprocessingml/2006/main", "r": OFFICE}
W, R = (f"{{{each}}}" for each in NAMESPACES.values())

# What XML cannot hold, and the overrides that would show a figure's digits in reverse.
_UNFIT = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff\u202d\u202e]")
_BREAK = re.compile("\r\n?|[\x0b\x0c\x85\u2028\u2029]")
_LAYOUT = re.compile("([\n\t])")
_LANGUAGES = {
    "ja-JP": re.compile("[\u3040-\u30ff]"),
    "ko-KR": re.compile("[\uac00-\ud7af]"),
    "zh-CN": re.compile("[\u3400-\u9fff]"),
}
_CHARACTER_STYLES = ("Hyperlink", "HTMLCode", "Strong", "Emphasis", "FootnoteReference", "CommentReference")


def fit(text: str) -> str:
    return _UNFIT.sub("\ufffd", _BREAK.sub("\n", text))


def root(name: str) -> Element:
    return etree.Element(W + name, nsmap=NAMESPACES)


def add(parent: Element, name: str, **attributes: object) -> Element:
    return etree.SubElement(parent, W + name, {W + key: str(value) for key, value in attributes.items()})


def is_right_to_left(text: str) -> bool:
    """By most of its letters, since a Hebrew sentence may open with a Latin name."""
    if text.isascii():
        return False
    kinds = list(map(unicodedata.bidirectional, text))
    return kinds.count("R") + kinds.count("AL") > kinds.count("L")


class Paragraph:
    def __init__(
        self,
        parent: Element,
        style: str,
        is_rtl: bool = False,
        *,
        number: tuple[int, int] | None = None,  # its list's id, and its level
        indent: int = 0,  # twentieths of a point
        align: str = "",
        keep_with_next: bool = False,
    ) -> None:
        self.element = self.target = add(parent, "p")  # runs go to the target, which may be a link
        self._is_rtl = is_rtl
        properties = add(self.element, "pPr")
        add(properties, "pStyle", val=style)
        if keep_with_next:
            add(properties, "keepNext")
        if number:
            numbering = add(properties, "numPr")
            add(numbering, "ilvl", val=number[1])
            add(numbering, "numId", val=number[0])
        if is_rtl:
            add(properties, "bidi")
        if indent:
            add(properties, "ind", left=indent)
        if align:
            add(properties, "jc", val=align)

    @property
    def ends_in_digit(self) -> bool:
        return "".join(self.element[-1].itertext())[-1:].isdigit()

    def write(self, text: str, looks: Collection[str] = ()) -> list[Element]:
        """`looks` are character styles, and "strike". Gives the runs."""
        runs = []
        for piece, is_rtl in _by_direction(fit(text), self._is_rtl and "HTMLCode" not in looks):
            languages = () if piece.isascii() else _LANGUAGES
            language = next((each for each in languages if _LANGUAGES[each].search(piece)), "")
            runs.append(run := self.run(looks, is_rtl, language))
            for part in filter(None, _LAYOUT.split(piece)):
                if part in "\n\t":
                    add(run, "br" if part == "\n" else "tab")
                else:
                    (written := add(run, "t")).text = part
                    written.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
        return runs

    def run(self, looks: Collection[str] = (), is_rtl: bool | None = None, language: str = "") -> Element:
        run, is_rtl = add(self.target, "r"), self._is_rtl if is_rtl is None else is_rtl
        if not (looks or is_rtl or language):
            return run
        properties = add(run, "rPr")
        if style := next((each for each in _CHARACTER_STYLES if each in looks), None):
            add(properties, "rStyle", val=style)
        if language:
            add(properties, "rFonts", hint="eastAsia")
        # A run has one style, so any further look is set directly.
        for look, names in (("Strong", ("b", "bCs")), ("Emphasis", ("i", "iCs")), ("strike", ("strike",))):
            for name in names if look in looks and look != style else ():
                add(properties, name)
        if is_rtl:
            add(properties, "rtl")
        if language:
            add(properties, "lang", eastAsia=language)
        return run


def _by_direction(text: str, is_rtl: bool) -> Iterator[tuple[str, bool]]:
    """Word orders runs by their flag. Spaces and signs between unlike letters go the paragraph's way."""
    if text.isascii() and not is_rtl:
        yield from [(text, False)] * bool(text)
        return
    ways = {"L": False, "R": True, "AL": True}
    groups = [
        ("".join(chars), way)
        for way, chars in groupby(text, lambda c: ways.get(unicodedata.bidirectional(c)))
    ]
    resolved = []
    for at, (piece, way) in enumerate(groups):
        before = groups[at - 1][1] if at else is_rtl
        after = groups[at + 1][1] if at + 1 < len(groups) else is_rtl
        if way is None and before != is_rtl:  # the figures of "Q3 2026" stay with its letters
            cut = max((n + 1 for n, char in enumerate(piece) if char.isdigit()), default=0)
            resolved.append((piece[:cut], bool(before)))
            piece = piece[cut:]
        resolved.append((piece, bool(way if way is not None else before if before == after else is_rtl)))
    for way, pieces in groupby((each for each in resolved if each[0]), lambda each: each[1]):
        yield "".join(piece for piece, _ in pieces), way
