"""Markdown, read by way of HTML, which it may also contain."""

import re
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.common.utils import escapeHtml
from markdown_it.rules_block import StateBlock, reference
from markdown_it.rules_inline import StateInline
from selectolax.lexbor import LexborHTMLParser

from rag.reading.blocks import Progress, Reading
from rag.reading.parts import Part, struck_warnings, to_blocks
from rag.reading.textual.formatting import Strikes
from rag.reading.textual.html import DELIMITED, UNMARKED, html_parts

_FRONT_MATTER = re.compile(
    r"\s*(---|\+\+\+)[ \t]*\n(?=[\w-]+ ?[:=])(.*?)\n(?:\1|\.\.\.)[ \t]*(?:\n|$)", re.DOTALL
)
_TITLE = re.compile(r"title ?[:=] *+[\"']?(.*?)[\"']?", re.IGNORECASE)
_TIMES_SIGN = re.compile(r"(?<=\d)\*(?=\d)")
_SCRIPT = re.compile(r"\s*<(script|style)\b.*?</\1>", re.IGNORECASE | re.DOTALL)
# Any other name in angle brackets is text, such as List<String> or <your name>.
_NOT_A_TAG = re.compile(
    r"<(?!!--|/?(?:a|abbr|b|blockquote|br|caption|center|cite|code|col|colgroup|dd|del|details|div|dl|dt|em|"
    r"figcaption|figure|font|h[1-6]|hr|i|img|ins|kbd|li|mark|ol|p|picture|pre|s|samp|section|small|source|span|"
    r"strike|strong|sub|summary|sup|table|tbody|td|tfoot|th|thead|tr|tt|u|ul|var)[\s/>])",
    re.IGNORECASE,
)


def read_markdown(text: str, progress: Progress) -> Reading:
    strikes = Strikes()
    blocks = to_blocks(markdown_parts(text, strikes))
    return Reading(blocks, warnings=struck_warnings(strikes.count))


def markdown_parts(text: str, strikes: Strikes) -> list[Part]:
    parts = []
    if front := _FRONT_MATTER.match(text):
        text = text[front.end() :]
        for line in front[2].split("\n"):
            title = _TITLE.fullmatch(line.rstrip(" "))
            parts.append(Part(title[1], "heading", 1) if title else Part(line))
    body = LexborHTMLParser("<body>" + _parser().render(text)).body
    if body:
        parts += html_parts(body, lambda node: False, strikes)
    return parts


def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": 200}).enable(["table", "strikethrough"])
    parser.block.ruler.at("reference", _link_reference)
    parser.inline.ruler.before("emphasis", "times_sign", _times_sign)
    parser.add_render_rule("table_open", lambda *_: f"<table {UNMARKED}>")
    parser.add_render_rule("fence", _fence)
    parser.add_render_rule("html_block", _raw_html)
    parser.add_render_rule("html_inline", _raw_html)
    # Links are never followed, and one that is refused would leave its address, often base64, in the text.
    parser.validateLink = lambda url: True  # type: ignore[method-assign]
    return parser


def _link_reference(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """CommonMark would take the footnote "[^1]: Ibid." for a link's address and drop it."""
    is_footnote = state.src.startswith("[^", state.bMarks[start] + state.tShift[start])
    return not is_footnote and reference(state, start, end, silent)


def _times_sign(state: StateInline, silent: bool) -> bool:
    """CommonMark would take the asterisks in 2*3*4 for emphasis, and leave 234."""
    if not _TIMES_SIGN.match(state.src, state.pos):
        return False
    if not silent:
        state.pending += "*"
    state.pos += 1
    return True


def _fence(renderer: Any, tokens: Any, index: int, options: Any, environment: Any) -> str:
    is_table = tokens[index].info.lower().split()[:1] in (["csv"], ["tsv"])
    return f"<pre {DELIMITED * is_table}><code>{escapeHtml(tokens[index].content)}</code></pre>"


def _raw_html(renderer: Any, tokens: Any, index: int, options: Any, environment: Any) -> str:
    html = tokens[index].content
    if script := _SCRIPT.match(html):
        html = html[script.end() :]
    return _NOT_A_TAG.sub("&lt;", html)
