"""With no language model: what needs writing, and how quotes and passages are labelled."""

import pytest

from rag.chat.transcript import BEARING, NEAREST, bare_answer, for_clipboard, to_markdown, transcript
from rag.grounding.tally import QUOTED, tally
from rag.types import LOCAL_USER, Answer, Sentence
from tests.support.asking import ask

FERRY = "The Orla ferry stops in January because the harbour freezes. A ticket costs 4 euros."


@pytest.fixture
def quoted(services, add):
    add("ferry.txt", FERRY)
    return lambda question, **more: ask(services, question, provider="quotes", **more)


def texts_of(services, answer):
    messages = services.conversations.messages(LOCAL_USER, answer.conversation_id)
    return transcript(answer), for_clipboard(answer), to_markdown("Ferry", messages)


async def test_a_request_for_writing_gets_its_passages_and_no_answer(services, quoted):
    for request in ("Translate the ferry's winter rule into Polish", "Write my aunt a note about the ferry"):
        answer = await quoted(request)
        assert (answer.outcome, answer.needs_model, answer.sentences) == ("not_found", True, [])
        for text in texts_of(services, answer):
            assert "takes a language model" in text and BEARING in text and "harbour freezes" in text
        assert bare_answer(transcript(answer)) == answer.answer
    assert not (await quoted(request, route="search")).needs_model


async def test_a_why_question_is_quoted_and_the_quote_is_not_called_confirmed(services, quoted):
    answer = await quoted("Why does the Orla ferry stop in January?")
    assert "harbour freezes" in answer.answer and not answer.needs_model
    assert {(each.verdict, each.is_quote) for each in answer.sentences} == {("supported", True)}
    for text in texts_of(services, answer):
        assert QUOTED in text and "confirmed" not in text and NEAREST not in text
    assert transcript(answer).count("from your documents") == 1
    assert (await quoted("In German, please", conversation_id=answer.conversation_id)).needs_model


@pytest.mark.parametrize(
    ("changed", "is_quote"), [({}, True), ({"route": "calculate"}, False), ({"provider": "groq"}, False)]
)
async def test_an_answer_that_was_stored_before_quotes_were_labelled(quoted, changed, is_quote):
    answer = await quoted("How much does a ticket cost?")
    stored = answer.model_dump(mode="json", exclude={"sentences": {"__all__": {"is_quote"}}})
    assert {each.is_quote for each in Answer.model_validate(stored | changed).sentences} == {is_quote}


def test_quotes_beside_statements_are_counted_apart():
    sentences = [Sentence(text="a", verdict="supported", is_quote=each) for each in (True, True, False)]
    assert tally(sentences).line == "1 of 1 statement confirmed · 2 quotes"


async def test_the_part_of_a_passage_that_bears_on_it_is_shown_and_no_other_document(quoted, add):
    rules = " ".join(f"Shelf {n} holds the tins of paint." for n in range(20))
    add("shed.txt", f"{rules} A borrowed ladder must be returned within three days.")
    answer = await quoted("Write a reminder to return the borrowed ladder", widen=True)
    assert [each.document for each in answer.nearest] == ["shed.txt"]
    assert "within three days" in for_clipboard(answer) and "Shelf 0" not in for_clipboard(answer)


async def test_a_question_on_another_subject_shows_no_passages(quoted):
    answer = await quoted("Who painted the ceiling of the Sistine Chapel?")
    assert (answer.outcome, answer.nearest) == ("not_found", []) and "Searched" in answer.coverage
