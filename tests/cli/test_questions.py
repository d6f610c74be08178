from datetime import date, timedelta

import pytest

from rag import Footnote, FootnoteError
from rag.types import LOCAL_USER, Answer
from tests.support.wire_formats import offered_tools
from ui.cli.arguments import build_parser

QUESTION = "What does a mooring cost?"


def test_search_ranks_and_narrows_and_calls_no_model(shared, rag, wire):
    ran = rag("search", QUESTION, "--size", 1, LLM_PROVIDER="openai")
    assert ran.out.startswith("1. boats/mooring.md")
    assert "$12 a night" in ran.out and "hives" not in ran.out
    narrowed = rag("search", QUESTION, "--doc", "bees.txt", "--json").json()["passages"]
    assert [passage["document"] for passage in narrowed] == ["bees.txt"]
    assert wire.calls == []


def test_piped_output_has_the_final_answer_once_with_its_sources(shared, rag, wire):
    wire.reply("A mooring costs $12 a night [1][99].")
    ran = rag("ask", QUESTION, "--provider", "openai")
    assert (ran.code, ran.err) == (0, "")
    assert ran.out.count("$12 a night") == 1
    assert "[99]" not in ran.out
    assert "\n[1] boats/mooring.md" in ran.out


def test_steps_are_listed_and_research_can_be_turned_off_and_on(shared, rag, wire):
    wire.reply("Let me look.", calls=[("read", {"document": "bees.txt"})])
    wire.reply("A mooring costs $12 a night [1].")
    ran = rag("ask", QUESTION, "--provider", "openai")
    assert (ran.code, ran.err) == (0, "")
    assert ran.out.startswith("A mooring costs $12")
    assert "\nResearched in 1 step:\n1. Reading bees.txt\n" in ran.out

    assert "Researched" not in rag("ask", QUESTION, "--provider", "openai", "--no-research").out
    assert not offered_tools(wire.requests[-1])
    assert "can call tools" in rag("ask", QUESTION, "--research").out  # which quotes cannot


def test_quotes_say_that_no_model_wrote_them(shared, rag):
    ran = rag("ask", QUESTION)
    assert "A mooring costs $12 a night." in ran.out
    assert "No language model wrote them" in ran.out


def test_the_printed_id_continues_the_conversation_in_its_collection(shared, rag, wire):
    conversation = rag("ask", QUESTION).out.split()[-1]
    options = "--conversation", conversation, "--provider", "openai", "--json"
    answer = Answer.model_validate(rag("ask", "And for two nights?", *options, RAG_COLLECTION="Else").json())
    assert answer.conversation_id == conversation
    assert QUESTION in str(wire.requests[-1]["messages"])


def test_the_callers_provider_and_model_apply_in_the_running_app(shared, rag, wire):
    variables = {"LLM_PROVIDER": "groq", "GROQ_MODEL": "of-groq", "OPENAI_MODEL": "of-openai"}
    for options, expected in [
        ((), ("groq", "of-groq")),
        (("--provider", "openai"), ("openai", "of-openai")),
        (("--model", "named"), ("groq", "named")),
    ]:
        answer = rag("ask", QUESTION, "--json", *options, **variables).json()
        assert (answer["provider"], wire.requests[-1]["model"]) == expected


def test_a_model_variable_alone_chooses_no_provider(stocked, rag, wire):
    assert rag("ask", QUESTION, "--json", GROQ_MODEL="of-groq").json()["provider"] == "quotes"
    stocked.providers.choose(LOCAL_USER, "groq")
    assert rag("ask", QUESTION, "--json", GROQ_MODEL="of-groq").json()["model"] == "of-groq"


@pytest.mark.parametrize("ending", ["truncated", "refused", "dropped"])
def test_an_unfinished_answer_is_printed_and_exits_1(shared, rag, wire, ending):
    wire.reply("A mooring costs", ending=ending)
    ran = rag("ask", QUESTION, "--provider", "openai")
    assert ran.code == 1
    assert ran.out.startswith("A mooring costs")
    assert ran.err.startswith("rag: ") and len(ran.err.splitlines()) == 1


def test_a_missing_key_is_named_with_whose_variables_count(shared, rag):
    ran = rag("ask", QUESTION, "--provider", "anthropic", ANTHROPIC_API_KEY="only-the-callers")
    assert (ran.code, ran.out) == (1, "")
    assert "ANTHROPIC_API_KEY" in ran.err and "only when it starts" in ran.err


def test_an_empty_library_is_not_a_failure(app, rag):
    ran = rag("ask", QUESTION, "--json")
    assert (ran.code, ran.json()["outcome"]) == (0, "not_found")


def test_unconfirmed_statements_are_listed_with_their_reason(shared, rag, wire):
    wire.reply("A mooring costs $12 a night. A mooring costs $15 a night. The moon is made of cheese [1].")
    out = rag("ask", QUESTION, "--provider", "openai").out
    assert "\n1 of 3 statements confirmed · 1 contradicted\n" in out
    assert "- Contradicted: A mooring costs $15 a night.\n  The source says $12, not $15.\n" in out
    assert "  boats/mooring.md: A mooring costs $12 a night.\n" in out
    assert "- Not confirmed: The moon is made of cheese.\n" in out


def test_not_found_shows_the_nearest_passages(shared, rag, wire):
    wire.reply("I can't find this in the documents.")
    out = rag("ask", QUESTION, "--provider", "openai").out
    assert "Closest passages, not an answer:\n- boats/mooring.md" in out and "$12 a night" in out
    assert "confirmed" not in out


def test_filters_narrow_search_and_ask(shared, rag):
    def found(*options):
        return {each["document"] for each in rag("search", QUESTION, "--json", *options).json()["passages"]}

    yesterday, tomorrow = (date.today() + timedelta(days) for days in (-1, 1))
    assert found("--type", "txt") == {"bees.txt"}
    assert len(found("--type", "txt,md", "--from", yesterday, "--to", tomorrow)) == 2
    assert found("--from", tomorrow) == found("--to", yesterday - timedelta(1)) == set()
    assert "$12" not in rag("ask", QUESTION, "--type", "txt").out
    backwards = rag("ask", QUESTION, "--from", tomorrow, "--to", yesterday)
    assert backwards.code == 1 and "is after the last" in backwards.err


def test_a_day_that_could_be_misread_is_a_usage_error(capsys):
    with pytest.raises(SystemExit, match="2"):
        build_parser().parse_args(["search", "rent", "--from", "03/05/2025"])
    assert "is not a day such as" in capsys.readouterr().err


def test_python_takes_the_same_filters(settings, notes):
    with Footnote(settings) as footnote:
        footnote.ingest(notes)
        assert [each.document for each in footnote.search(QUESTION, file_types=["txt"])] == ["bees.txt"]
        assert footnote.ask(QUESTION, added_from="2001-01-01").outcome == "answered"
        assert footnote.ask(QUESTION, added_to=date(2001, 1, 1)).outcome == "not_found"
        with pytest.raises(FootnoteError, match="file_types cannot be 'pdf'"):
            footnote.search(QUESTION, file_types="pdf")
