"""What is kept of a download: a web page's main content, as HTML that loads and runs nothing."""

import codecs
import re
from contextlib import suppress
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

from selectolax.lexbor import LexborHTMLParser, LexborNode

from rag.errors import ReadError
from rag.reading.decode import decode
from rag.reading.detect import binary_format, text_format, unsupported
from rag.reading.format import BinaryFormat, known_formats
from rag.reading.parts import one_line
from rag.reading.textual import html
from rag.reading.textual.adverts import hide_adverts
from rag.text.language import word_set

# Letters and digits of a page:
ALMOST_NONE = 20
NOTICE = 300  # at most, of one that only says what it needs
FORM = 800  # at most, of one that is only there to sign in

_TAGS = word_set(
    "a b blockquote br button caption code dd del dl dt em figcaption figure h1 h2 h3 h4 h5 h6 hr i img "
    "input li ol option p pre s select span strike strong sub sup table tbody td tfoot th thead tr u ul"
)
_EMPTY_TAGS = word_set("br hr img input")
_ATTRIBUTES = word_set("alt checked colspan dir reversed rowspan selected start type value width")
_POPUP_ROLES = ("dialog", "alertdialog")
_MOUNTS = "#root, #app, #__next, #__nuxt, #___gatsby, app-root, main"
_META_CHARSET = re.compile(rb"<meta[^<>]{0,200}charset ?= ?[\"']?([\w-]{1,30})", re.IGNORECASE)
_BOMS = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
# As browsers read these labels.
_SUPERSETS = {"ascii": "cp1252", "iso8859-1": "cp1252", "iso8859-9": "cp1254", "tis-620": "cp874"}
_SUPERSETS |= {"gb2312": "gb18030", "gbk": "gb18030", "shift_jis": "cp932", "euc_kr": "cp949"}


def examine(path: Path, suffix: str, is_page: bool, charset: str | None, url: str) -> dict[str, Any]:
    """A page's `title`, `content` and what it `needs`; or a file's `format`, with its `endings` if binary.

    A text file is rewritten as UTF-8, since the server's word on its charset is not stored.
    """
    if not path.stat().st_size:
        raise ReadError("The site sent an empty answer.")
    if binary := binary_format(path, suffix):
        if not isinstance(kind := known_formats().get(binary), BinaryFormat):
            raise unsupported(binary)
        return {"format": binary, "endings": kind.suffixes.split()}
    text = _decoded(path.read_bytes(), charset, is_page)
    found = text_format(text, ".html" if is_page else suffix)
    if found == "html":
        return _page(text, url)
    if charset:
        path.write_bytes(text.encode(errors="replace"))
    return {"format": found, "endings": []}


def _decoded(data: bytes, charset: str | None, is_page: bool) -> str:
    marked = next((name for bom, name in _BOMS.items() if data.startswith(bom)), None)
    meta = _META_CHARSET.search(data[:4096]) if is_page else None
    declared = meta[1].decode().lower().replace("utf-16", "utf-8") if meta else None
    for label in filter(None, [marked, charset, declared]):
        with suppress(LookupError, ValueError):  # bytes that do not fit the label were mislabelled
            name = codecs.lookup(label).name
            text = data.decode(_SUPERSETS.get(name, name), errors="replace")
            if text.count("\ufffd") * 10 <= len(text) - len(text.encode("ascii", errors="ignore")):
                return text
    return decode(data)[0]


def _page(text: str, url: str) -> dict[str, Any]:
    page = html.parsed(text)
    hide_adverts(page)
    kept = _Content(page, url)
    if kept.letters < NOTICE and (plain := _Content(page, url, noscript=True)).letters > FORM:
        kept = plain  # some forums put all of it there
    heading = page.css_first("head > title") or page.css_first("h1")
    return {
        "format": "html",
        "title": one_line(heading.text()) if heading else "",
        "content": "".join(kept.pieces),
        "needs": _needs(page, kept),
        "has_sign_in": kept.has_sign_in,
        "is_short": kept.letters < FORM,
    }


def _needs(page: LexborHTMLParser, kept: "_Content") -> str | None:
    """What keeps the page from showing its text, if it does not."""
    if kept.has_sign_in and kept.letters < FORM:
        return "sign-in"
    if kept.letters >= NOTICE:
        return None
    for meta in page.css("meta[http-equiv][content]"):
        is_refresh = (meta.attributes["http-equiv"] or "").lower() == "refresh"
        if is_refresh and "url" in (meta.attributes["content"] or "").lower():
            return "forwarding"
    if page.css_first("script"):
        said = " ".join([*kept.pieces, *(each.text() for each in page.css("noscript"))])
        is_unfilled = any(_letters(each.text()) < ALMOST_NONE for each in page.css(_MOUNTS))
        if kept.letters < ALMOST_NONE or is_unfilled or "javascript" in said.lower():
            return "scripts"
    if kept.letters < ALMOST_NONE and page.css_first("frame, iframe"):
        return "frames"
    return None if kept.letters else "text"


def _letters(text: str) -> int:
    """A Chinese or Japanese character says about as much as three."""
    return sum(1 + 2 * (char >= "\u3040") for char in text if char.isalnum())


class _Content:
    """Writes out anew what the reader would read. Only listed tags and attributes get through."""

    def __init__(self, page: LexborHTMLParser, url: str, noscript: bool = False) -> None:
        self.pieces: list[str] = []
        self.letters = 0
        self.has_sign_in = False
        self._url, self._noscript, self._has_main = url, noscript, html.has_main(page)
        if not (body := page.body):
            return
        self._write(body)
        mains = [each for each in page.css("main, [role=main]") if not self._is_left_out(each)]
        if len(mains) == 1:
            whole = self.pieces, self.letters, self.has_sign_in
            self.pieces, self.letters, self.has_sign_in = [], 0, False
            if not mains[0].css_first("h1") and (heading := page.css_first("h1")):
                self.pieces.append(f"<h1>{escape(heading.text())}</h1>\n")
            self._write(mains[0])
            if self.letters < whole[1] / 2 and self.letters < FORM and not self.has_sign_in:
                self.pieces, self.letters, self.has_sign_in = whole  # the mark is on the wrong element

    def _write(self, root: LexborNode) -> None:
        stack: list[LexborNode | str] = [*reversed(list(root.iter(include_text=True)))]
        while stack:
            node = stack.pop()
            if isinstance(node, str):
                self.pieces.append(node)
            elif node.is_text_node:
                self._text(node.text_content or "")
            elif node.is_element_node and not self._is_left_out(node):
                if node.tag == "math" and (formula := node.attributes.get("alttext")):
                    self._text(formula)
                    continue
                stack.append(self._open(node))
                stack += list(node.iter(include_text=True))[::-1]

    def _text(self, text: str) -> None:
        self.pieces.append(escape(text, quote=False))
        self.letters += _letters(text)

    def _is_left_out(self, node: LexborNode) -> bool:
        tag, attributes = node.tag or "", node.attributes
        if tag == "noscript":
            return not self._noscript
        if html.NEVER_TEXT.fullmatch(tag) or tag in ("annotation", "dialog"):
            return True
        if tag == "input":
            kind = (attributes.get("type") or "").lower()
            is_sign_in = kind == "password" or "username" in (attributes.get("autocomplete") or "")
            self.has_sign_in |= is_sign_in
            if is_sign_in or kind in ("hidden", "image", "submit", "search"):
                return True
        return attributes.get("role") in _POPUP_ROLES or html.is_furniture(node, self._has_main)

    def _open(self, node: LexborNode) -> str:
        """Gives what closes it."""
        given, tag = node.attributes, node.tag or ""
        kept = {name: value or "" for name, value in given.items() if name in _ATTRIBUTES}
        if style := html.telling_style(node):
            kept["style"] = style
        if tag == "table" and given.get("role") == "presentation":
            kept["role"] = "presentation"
        if tag == "a" and (target := given.get("href")):
            with suppress(ValueError):
                if (address := urljoin(self._url, target)).startswith(("http://", "https://")):
                    kept["href"] = address
        if tag not in _TAGS:
            tag = "div" if html.BLOCK.fullmatch(tag) else "span"
        if tag == "span" and not style:
            return ""
        written = "".join(f' {name}="{escape(value)}"' for name, value in kept.items())
        self.pieces.append(f"<{tag}{written}>" + "\n" * (tag == "pre"))
        return "" if tag in _EMPTY_TAGS else f"</{tag}>"
