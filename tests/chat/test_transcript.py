from types import SimpleNamespace

import pytest
from markdown_it import MarkdownIt

from rag import events
from rag.chat.transcript import CORRECTED, RULE, bare_answer, body, footer, to_markdown
from rag.chat.transcript_stream import release
from rag.grounding.citations import Grounder
from rag.grounding.evidence import Judgement
from rag.grounding.statements import split_answer
from rag.grounding.streaming import LiveCheck
from rag.types import LOCAL_USER, Answer, Message, Question, Sentence, Source

SOURCE = Source(
    n=1,
    id="p",
    document_id="d",
    document="![a](b) *c*.pdf",
    pages=[4],
    section="Rent\nand fees",
    text="",
    start=0,
    end=0,
    version="",
)


def written(text, sentences=(), **fields):
    answer = Answer(answer=text, outcome="answered", provider="ollama", sentences=sentences, **fields)
    shown = body(text, sentences)
    return shown + footer(answer, after=shown)


def test_doubts_sources_and_remarks_are_in_the_text_and_come_off_again():
    sentences = [
        Sentence(text="One.", verdict="supported", citations=[1], end=8),
        Sentence(text="Two.", verdict="contradicted", reason="It says 3.", end=13),
        Sentence(text="Drei.", verdict="unchecked", end=19),
    ]
    text = written("One. [1] Two. Drei.", sentences, sources=[SOURCE], notice="Mind *this*.")
    assert text.split("\n\n") == [
        "One. [1] Two. *(contradicted)* Drei.",
        "---",
        "**Sources**",
        r"- [1] !\[a\](b) \*c\*.pdf, p. 4: Rent and fees",
        "*1 of 3 statements confirmed · 1 contradicted · 1 not checked*",
        "*Contradicted: “Two.” It says 3.*",
        "*Not checked: “Drei.”*",
        r"*Mind \*this\*.*",
    ]
    assert bare_answer(text) == bare_answer(text.replace("\n", "\r\n") + "\n") == "One. [1] Two. Drei."
    assert bare_answer(f"Above{RULE}Below") == f"Above{RULE}Below"


def test_a_models_images_and_html_stay_text_and_open_code_is_closed():
    assert (
        written("![x](http://a.example) <img src=x> `<b>`") == r"!\[x](http://a.example) \<img src=x> `<b>`"
    )
    assert written("```py\nx = 1", notice="Cut.") == f"```py\nx = 1\n```{RULE}*Cut.*"
    assert written("```py\nx = 1\n```", notice="Whole.") == f"```py\nx = 1\n```{RULE}*Whole.*"


def exported(text):
    return to_markdown("Title", [Message.model_construct(role="assistant", content=text, sources=[])] * 2)


@pytest.mark.parametrize(
    "text",
    [
        "Use `a. B` <img src=x> `c` here.",
        "One. ``` <img src=x>",
        "``<img src=x>`",
        "`a\nb` ![x](y) `c`",
        "- ```\n  a\n<img src=x>",
        "| A | B | C |\n| --- | --- | --- |\n| `a | <img src=x> | b` |",
    ],
)
def test_what_only_looks_like_code_brings_no_image(text):
    sentences = [
        Sentence(text=each.text, verdict="supported", end=each.end) for each in split_answer(text)[1]
    ]
    render = MarkdownIt("commonmark").enable("table").render
    assert "<img" in render(text)
    assert "<img" not in render(written(text, sentences)) + render(exported(text))


@pytest.mark.parametrize("text", ["```\nx", "````\nx", "1. Run:\n   ```\n   x"])
def test_code_that_was_cut_off_does_not_take_in_what_follows(text):
    render = MarkdownIt("commonmark").render
    assert "<em>Cut.</em>" in render(written(text, notice="Cut."))
    assert render(exported(text)).count("<code>x\n</code>") == 2


async def test_an_answer_that_changes_after_all_is_corrected_in_the_open():
    async def stream(*_, **__):
        yield events.Settled(answer="One. [1]", sentences=[])
        yield events.Done(answer="One. [2] Two.", outcome="answered", provider="ollama")

    released = release(SimpleNamespace(stream=stream), LOCAL_USER, Question(question="?"))
    assert [each async for each in released][:-1] == ["One. [1]", f"{CORRECTED}One. [2] Two."]
    assert bare_answer(f"One. [1]{CORRECTED}One. [2] Two.") == "One. [2] Two."


async def test_a_sentence_checked_before_its_mark_came_is_checked_with_it():
    grounder = Grounder(SimpleNamespace(check=lambda *_: Judgement("supported")), [SOURCE])
    check, whole = LiveCheck(grounder), "It is due. [1] Pay it."
    check.poll("It is due. [1")
    assert len(await check.finish(whole)) == 2
    assert [each.verdict for each in grounder.ground(whole, "unfinished").sentences] == ["supported"] * 2
