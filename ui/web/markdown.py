"""A model's Markdown as safe HTML: no raw HTML, no images, no maths, and [n] as a citation button."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.common.utils import escapeHtml
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup

from rag.grounding.tally import LABELS, marked
from rag.types import Sentence, Source
from ui.web.templating import icon

CITATION = re.compile(r"\[(\d{1,4}(?:, ?\d{1,4})*)\]")
MARKUP_LINE = re.compile(r"[\s`~|:=*_>-]*")  # a fence or a rule, which a tag would undo
BUTTON = Markup(
    '<button type="button" class="citation" data-action="cite" data-n="{n}" data-sentence="{sentence}" '
    'aria-label="Source {n}: {place}">{n}</button>'
)
VERDICT = Markup(
    '<span class="citations">&#8239;<button type="button" class="verdict" data-action="cite" '
    'data-verdict="{verdict}" data-sentence="{sentence}" aria-label="{label}">{icon}</button></span>'
)
TABLE_OPEN = '<div class="grid" role="group" aria-label="Table" tabindex="0"><table>'  # keys can scroll it
# Stands around a sentence's index at its end. It is punctuation, so `**bold.**` before it still closes.
TAG = "\u2e3b"
SENTENCE_EDGE = re.compile(rf"{TAG}(,?)(\d+){TAG}")  # with the comma, its start
SAID = Markup('<span class="said" data-verdict="{verdict}" data-sentence="{sentence}">{text}</span>')


def render_answer(text: str, sources: Sequence[Source], sentences: Sequence[Sentence] = ()) -> Markup:
    """Each citation names its sentence, and a sentence that is not confirmed ends in a mark."""
    env = {
        "places": {source.n: source.place for source in sources},
        "sentences": sentences,
        "marked": marked(sentences),
        "current": 0,
    }
    return Markup(SENTENCE_EDGE.sub("", _parser().render(_tagged(text, sentences), env)))


def render_checked(text: str, sentences: Sequence[Sentence]) -> Markup:
    """Each sentence is wrapped with its verdict, and each statement ends in a mark, confirmed or not."""
    claims = {index for index, each in enumerate(sentences) if each.verdict != "no_claim"}
    env = {"places": {}, "sentences": sentences, "marked": claims, "current": 0}
    html = _parser(is_own_text=True).render(_tagged(text, sentences, with_starts=True), env)
    return Markup(SENTENCE_EDGE.sub("", html))


def cited_in(text: str, sources: Sequence[Source]) -> list[Source]:
    numbers = {int(number) for mark in CITATION.finditer(text) for number in mark[1].split(",")}
    return [source for source in sources if source.n in numbers]


def _tagged(text: str, sentences: Sequence[Sentence], with_starts: bool = False) -> str:
    text = text.replace(TAG, "—")
    ends = ((sentence.end, index) for index, sentence in enumerate(sentences) if sentence.end)
    pieces, position = [], 0
    for end, index in sorted(ends):
        end = position + len(text[position:end].rstrip(" \t\r\n|"))  # what follows a last bar is not shown
        end += end > 0 and text.startswith("\\|", end - 1)  # an escaped bar belongs to the cell
        if not MARKUP_LINE.fullmatch(text, text.rfind("\n", 0, end) + 1, end):
            if with_starts:
                start = max(position, sentences[index].start)
                pieces += [text[position:start], f"{TAG},{index}{TAG}"]
                position = start
            pieces += [text[position:end], f"{TAG}{index}{TAG}"]
            position = end
    return "".join(pieces) + text[position:]


@cache
def _parser(is_own_text: bool = False) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])
    # With references on, a line such as "[1]: report.pdf" would vanish and turn each [1] into a link.
    parser.disable(["image", "reference"])
    if is_own_text:  # people indent prose, and code can hold no mark
        parser.disable("code")
    parser.inline.ruler.before("link", "citation", _read_citation)
    parser.add_render_rule("citation", _write_citation)
    parser.add_render_rule("text", _write_text)
    parser.add_render_rule("link_open", _write_link)
    # One level below the page's title, whichever a model chose: a skipped level misleads a screen reader.
    parser.add_render_rule("heading_open", lambda *_: "<h2>")
    parser.add_render_rule("heading_close", lambda *_: "</h2>\n")
    parser.add_render_rule("table_open", lambda *_: TABLE_OPEN)
    parser.add_render_rule("table_close", lambda *_: "</table></div>")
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
    buttons = "".join(
        BUTTON.format(n=n, place=env["places"][n], sentence=env["current"] if env["sentences"] else "")
        for n in tokens[index].meta["numbers"]
    )
    return f'<span class="citations">&#8239;{buttons}</span>'


def _write_text(renderer: Any, tokens: list[Token], index: int, options: Any, env: dict) -> str:
    def written(text: str) -> str:
        if not text or (number := env.get("open")) is None:
            return escapeHtml(text)
        return str(SAID.format(verdict=env["sentences"][number].verdict, sentence=number, text=text))

    def mark(number: int) -> str:
        sentence = env["sentences"][number]
        label = f"{LABELS.get(sentence.verdict, 'Confirmed')}. {sentence.reason or ''}".strip()
        return str(
            VERDICT.format(
                verdict=sentence.verdict, sentence=number, label=label, icon=icon(sentence.verdict)
            )
        )

    first, *rest = SENTENCE_EDGE.split(tokens[index].content)
    html = [written(first)]
    for is_start, number, text in zip(rest[::3], map(int, rest[1::3]), rest[2::3], strict=True):
        # An entity in the text can spell a tag, so its number may be of no sentence.
        env["open"] = number if is_start and number < len(env["sentences"]) else None
        if not is_start:
            env["current"] = number + 1
            html += [mark(number)] if number in env["marked"] else []
        html.append(written(text))
    return "".join(html)


def _write_link(renderer: Any, tokens: list[Token], index: int, options: Any, env: dict) -> str:
    """The tooltip is always the address, since a document can tell a model to dress a link up."""
    link = tokens[index]
    link.attrs.update(target="_blank", rel="noopener noreferrer", title=link.attrs["href"])
    return renderer.renderToken(tokens, index, options, env)
