import pytest
from selectolax.lexbor import LexborHTMLParser

from rag.types import Source
from ui.web.markdown import render_answer


def rendered(text, document="a.pdf"):
    common = {"id": "p", "document_id": "d", "section": "", "text": "", "start": 0, "end": 0, "version": "v"}
    sources = [Source(n=n, document=document, pages=[n], **common) for n in (1, 2)]
    return LexborHTMLParser(str(render_answer(text, sources))).body


@pytest.mark.parametrize(
    ("text", "cited"),
    [
        ("One [1]. Two [2].", "12"),
        ("Both [1][2] and [2, 1].", "1221"),
        ("Invented [3].", ""),
        ("In code: `a[1]`\n\n```\nb[2]\n```", ""),
        ("Fact [1](see the table).", "1"),
        ("Fact [1].\n\n[1]: a.pdf", "11"),
        ("| Fee |\n|-|\n| $5 [2] |", "2"),
        ("- **bold [1]**", "1"),
    ],
)
def test_marks_become_citations_except_in_code(text, cited):
    assert "".join(button.attributes["data-n"] for button in rendered(text).css("button")) == cited


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script>",
        "<img src=x onerror=alert(1)>",
        "[x](javascript:alert(1))",
        "It costs $5 and $10, or $$x^2$$.",
    ],
)
def test_html_scripts_and_dollars_stay_text(text):
    body = rendered(text)
    assert body.text().strip() == text
    assert body.css("p *") == []


def test_an_image_is_at_most_a_link_that_shows_its_address():
    body = rendered('![chart](https://example.invalid/a.png "Trust me")')
    assert body.css("img") == []
    assert body.css_first("a").attributes["title"] == "https://example.invalid/a.png"
    assert "noreferrer" in body.css_first("a").attributes["rel"]


def test_a_file_name_cannot_leave_its_attribute():
    name = '"><img src=x>.pdf'
    body = rendered("Fact [1].", name)
    assert body.css("img") == []
    assert body.css_first("button").attributes["aria-label"] == f"Source 1: {name}, p. 1"


def test_headings_of_any_depth_come_straight_under_the_title():
    assert render_answer("# A\n\n#### B", ()) == "<h2>A</h2>\n<h2>B</h2>\n"
