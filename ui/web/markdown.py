"""A model's Markdown as safe HTML: no raw HTML, no images, no maths, and [n] as a citation button."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup

from rag.types import Source

CITATION = re.compile(r"\[(\d{1,4}(?:, ?\d{1,4})*)\]")
BUTTON = Markup(
    '<button type="button" class="citation" data-action="cite" data-n="{n}" title="{place}" '
    'aria-label="Source {n}: {place}">{n}</button>'
)


def render_answer(text: str, sources: Sequence[Source]) -> Markup:
    return Markup(_parser().render(text, {"places": {source.n: source.place for source in sources}}))


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])
    # With references on, a line such as "[1]: report.pdf" would vanish and turn each [1] into a link.
    parser.disable(["image", "reference"])
    parser.inline.ruler.before("link", "citation", _read_citation)
    parser.add_render_rule("citation", _write_citation)
    parser.add_render_rule("link_open", _write_link)
    return parser


def _read_citation(state: StateInline, silent: bool) -> bool:
    mark = CITATION.match(state.src, state.pos, state.posMax)
    if not mark or state.linkLevel:
        return False
    numbers = [int(number) for number in mark[1].split(",")]
    if not all(number in state.env["places"] for number in numbers):
        return False
    if not silent:
        state.pending = state.pending.rstrip(" ")
        state.push("citation", "", 0).meta = {"numbers": numbers}
    state.pos = mark.end()
    return True


def _write_citation(renderer: Any, tokens: list[Token], index: int, options: Any, env: dict) -> str:
    """Tied to the word before it, so that a number never starts a line alone."""
    buttons = "".join(BUTTON.format(n=n, place=env["places"][n]) for n in tokens[index].meta["numbers"])
    return f'<span class="citations">&#8239;{buttons}</span>'


def _write_link(renderer: Any, tokens: list[Token], index: int, options: Any, env: dict) -> str:
    """The tooltip is always the address, since a document can tell a model to dress a link up."""
    link = tokens[index]
    link.attrs.update(target="_blank", rel="noopener noreferrer", title=link.attrs["href"])
    return renderer.renderToken(tokens, index, options, env)
