import pytest
from selectolax.lexbor import LexborHTMLParser

from rag.chat.markup import TAG
from rag.grounding.statements import split_answer
from rag.grounding.tally import tally
from rag.types import Sentence
from tests.support.sources import sources_of
from ui.web.markdown import render_answer, render_checked


def rendered(text, **verdicts):
    """Each ¦ ends a sentence."""
    parts = text.split("¦")
    ends = [len("".join(parts[: n + 1])) for n in range(len(parts) - 1)]
    sentences = [Sentence(text="", end=end, **{"verdict": "unsupported"} | verdicts) for end in ends]
    return LexborHTMLParser(str(render_answer("".join(parts), sources_of("a", "b"), sentences))).body


@pytest.mark.parametrize(
    ("verdicts", "line", "tone"),
    [
        ("supported no_claim", "1 of 1 statement confirmed", "supported"),
        ("supported unsupported", "1 of 2 statements confirmed", "unsupported"),
        ("supported unchecked", "1 of 2 statements confirmed · 1 not checked", "unchecked"),
        ("contradicted unsupported", "0 of 2 statements confirmed · 1 contradicted", "contradicted"),
        ("unchecked no_claim", "Not checked against the sources.", "unchecked"),
    ],
)
def test_the_line_never_counts_an_unchecked_sentence_as_confirmed(verdicts, line, tone):
    found = tally([Sentence(text="", verdict=verdict) for verdict in verdicts.split()])
    assert (found.line, found.verdict) == (line, tone)


def test_a_greeting_has_no_line():
    assert tally([Sentence(text="Hello.", verdict="no_claim")]) is None


@pytest.mark.parametrize(
    ("text", "holder"),
    [
        ("One.¦ Two.¦", "p"),
        ("- One.¦\n- Two.¦", "li"),
        ("**One.**¦ *Two.¦*", "p"),
        ("| A | B |\n|-|-|\n| x | 1 |¦\n| y | 2 |¦", "td:last-child"),
        ("| A | B |\n|-|-|\n| x \\|¦ | 1¦ |", "td"),
        (f"A {TAG}0{TAG} sign.¦ `code`¦", "p"),
    ],
)
def test_a_mark_ends_its_sentence_and_disturbs_nothing(text, holder):
    body, plain = rendered(text), rendered(text.replace("¦", ""))
    assert [mark.attributes["data-sentence"] for mark in body.css(f"{holder} .verdict")] == ["0", "1"]
    for mark in body.css(".citations"):
        mark.decompose()
    assert body.html == plain.html


def test_code_stays_as_it_is():
    assert rendered("```\na = 1¦\n```¦\n\nEnd.").html == rendered("```\na = 1\n```\n\nEnd.").html


def test_a_citation_knows_its_sentence():
    body = rendered("One [1].¦ Two. [1][2]¦\n\n- Three [1]¦", verdict="supported")
    assert [button.attributes["data-sentence"] for button in body.css("button")] == ["0", "1", "1", "2"]


def test_a_reason_stays_text():
    body = rendered("One.¦", reason='"><img src=x>')
    assert body.css("img") == []
    assert body.css_first(".verdict").attributes["aria-label"] == 'Not confirmed. "><img src=x>'


def test_a_checked_text_keeps_its_layout_and_stays_text():
    text, statements = split_answer(
        "**Bold** <img src=x> one.\n\n    Indented two.\n\n- _Three._\n\n| A | B |\n|-|-|\n| x | 1 |"
    )
    sentences = [
        Sentence(text="", verdict="supported", start=x.start, end=x.end)
        for x in statements
        if x.text != "A | B"
    ]
    body = LexborHTMLParser(str(render_checked(text, sentences))).body
    said = ["".join(x.text() for x in body.css(f'.said[data-sentence="{n}"]')) for n in range(4)]
    assert said == ["Bold <img src=x> one.", "Indented two.", "Three.", "x1"]
    assert [len(body.css(x)) for x in ("img", "strong", "li em", "th", ".verdict")] == [0, 1, 1, 2, 4]


def test_an_entity_that_spells_a_tag_is_no_sentence():
    assert "one" in render_answer(f"&#{ord(TAG)};,9&#{ord(TAG)};one", [])
