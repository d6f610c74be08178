"""A model's Markdown as safe HTML: no raw HTML, no images, no maths, and [n] as a citation button."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.common.utils import escapeHtml
from markdown_it.token import Token
from markupsafe import Markup

from rag.chat.markup import CITATION, SENTENCE_EDGE, answer_parser, tagged
from rag.grounding.tally import LABELS, marked
from rag.types import Sentence, Source
from ui.web.templating import icon

BUTTON = Markup(
    '<button type="button" class="citation" data-action="cite" data-n="{n}" data-sentence="{sentence}" '
    'aria-label="Source {n}: {place}">{n}</button>'
)
VERDICT = Markup(
    '<span class="citations">&#8239;<button type="button" class="verdict" data-action="cite" '
    'data-verdict="{verdict}" data-sentence="{sentence}" aria-label="{label}">{icon}</button></span>'
)
TABLE_OPEN = '<div class="grid" role="group" aria-label="Table" tabindex="0"><table>'  # keys can scroll it
SAID = Markup('<span class="said" data-verdict="{verdict}" data-sentence="{sentence}">{text}</span>')


def render_answer(text: str, sources: Sequence[Source], sentences: Sequence[Sentence] = ()) -> Markup:
    """Each citation names its sentence, and a sentence that is not confirmed ends in a mark."""
    env = {
        "places": {source.n: source.place for source in sources},
        "sentences": sentences,
        "marked": marked(sentences),
        "current": 0,
    }
    return Markup(SENTENCE_EDGE.sub("", _parser().render(tagged(text, sentences), env)))


def render_checked(text: str, sentences: Sequence[Sentence]) -> Markup:
    """Each sentence is wrapped with its verdict, and each statement ends in a mark, confirmed or not."""
    claims = {index for index, each in enumerate(sentences) if each.verdict != "no_claim"}
    env = {"places": {}, "sentences": sentences, "marked": claims, "current": 0}
    html = _parser(is_own_text=True).render(tagged(text, sentences, with_starts=True), env)
    return Markup(SENTENCE_EDGE.sub("", html))


def cited_in(text: str, sources: Sequence[Source]) -> list[Source]:
    numbers = {int(number) for mark in CITATION.finditer(text) for number in mark[1].split(",")}
    return [source for source in sources if source.n in numbers]


@cache
def _parser(is_own_text: bool = False) -> MarkdownIt:
    parser = answer_parser()
    if is_own_text:  # people indent prose, and code can hold no mark
        parser.disable("code")
    parser.add_render_rule("citation", _write_citation)
    parser.add_render_rule("text", _write_text)
    parser.add_render_rule("link_open", _write_link)
    # One level below the page's title, whichever a model chose: a skipped level misleads a screen reader.
    parser.add_render_rule("heading_open", lambda *_: "<h2>")
    parser.add_render_rule("heading_close", lambda *_: "</h2>\n")
    parser.add_render_rule("table_open", lambda *_: TABLE_OPEN)
    parser.add_render_rule("table_close", lambda *_: "</table></div>")
    return parser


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
