"""Wherever an answer's text goes, what was not confirmed goes with it."""

from types import SimpleNamespace

import pytest

from rag import events
from rag.chat.redaction import without
from rag.chat.transcript import as_answer, for_clipboard, to_markdown, transcript
from rag.chat.transcript_stream import release
from rag.grounding.tally import tally
from rag.results.files import with_doubts
from rag.text.markdown import unescape
from rag.types import LOCAL_USER, Answer, Checked, Evidence, Failure, Message, Question, Sentence, Table
from tests.support.sources import sources_of
from ui.cli.questions import print_answer

WORKING = "120 − 100 = 20"
SENTENCES = [
    Sentence(text="One.", verdict="supported", citations=[1], start=0, end=4),
    Sentence(text="Up 30.", verdict="contradicted", reason="It is 20.", working=[WORKING], start=5, end=11),
    Sentence(text="Drei.", verdict="unchecked", reason="No model.", start=12, end=17),
]
ANSWER = as_answer(Checked(text="One. Up 30. Drei.", sentences=SENTENCES, sources=sources_of("a")))


def exported(answer):
    message = Message.model_construct(role="assistant", content=answer.answer, sources=[], answer=answer)
    return to_markdown("Title", [message])


@pytest.mark.parametrize("outcome", ["answered", "not_found"])
@pytest.mark.parametrize("way", [transcript, for_clipboard, exported, print_answer])
def test_each_way_gives_the_tally_and_each_doubt_with_why(way, outcome, capsys):
    text = unescape(way(ANSWER.model_copy(update={"outcome": outcome})) or capsys.readouterr().out)
    assert "One. [1] Up 30." in text
    assert "1 of 3 statements confirmed · 1 contradicted · 1 not checked" in text
    for part in ("Contradicted: ", "It is 20.", f"Working: {WORKING}", "Not checked: ", "No model."):
        assert part in text


def test_a_doubt_follows_its_sentence_in_the_copy():
    assert for_clipboard(ANSWER).startswith("One. [1] Up 30. (contradicted) Drei.\n\n[1] ")


def test_code_is_counted_as_not_checked():
    counted = tally(SENTENCES[:1], "One. `x`\n\n```\nThe rent is nothing.\n```")
    assert (counted.verdict, counted.line) == (
        "unchecked",
        "1 of 1 statement confirmed · 1 code block not checked",
    )


async def test_a_stream_that_breaks_off_explains_the_doubts_that_it_sent():
    async def stream(*_, **__):
        yield events.Settled(answer=ANSWER.answer, sentences=ANSWER.sentences)
        yield events.Error(error=Failure(type="provider_error", message="Gone."), partial=ANSWER)

    _, ending, _ = [
        x async for x in release(SimpleNamespace(stream=stream), LOCAL_USER, Question(question="?"))
    ]
    assert "It is 20." in ending and "Not checked: “Drei.”" in ending and "confirmed" not in ending


def test_a_downloaded_table_says_which_row_is_doubted():
    text = "| Document | Rent |\n| --- | --- |\n| a | One. |\n| b | Up 30. |"
    sentences = [each.model_copy(update={"start": text.index(each.text)}) for each in SENTENCES[:2]]
    table = Table(columns=["Document", "Rent"], rows=[["a", "One."], ["b", "Up 30."]])
    answer = Answer(answer=text, outcome="answered", provider="", sentences=sentences)
    assert [row[2][:22] for row in with_doubts(table, answer).rows] == ["", "Contradicted: “Up 30.”"]
    assert with_doubts(table, answer.model_copy(update={"sentences": sentences[:1]})) == table


def test_the_working_is_stored_and_goes_with_the_document_that_it_is_from():
    kept, gone = sources_of("a", "b")
    gone.document_id, kept.document_id = "gone", "kept"
    evidence = [Evidence(n=n, start=0, end=1, text="a") for n in (1, 2)]
    sentences = [
        Sentence(
            text="A.", verdict="supported", citations=[1], evidence=evidence[:1], working=["1 + 1"], end=2
        ),
        Sentence(text="B.", verdict="unchecked", citations=[1], evidence=evidence, working=[WORKING], end=5),
    ]
    answer = Answer(
        answer="A. B.", outcome="answered", provider="", sentences=sentences, sources=[kept], nearest=[gone]
    )
    left = without(Answer.model_validate_json(answer.model_dump_json()), lambda version: version[0] == "gone")
    assert [each.working for each in left.sentences] == [["1 + 1"], []]
