from typing import get_args

import pytest
from selectolax.lexbor import LexborHTMLParser

from rag import events
from rag.tools.quotes import NOTICE
from rag.types import LOCAL_USER, Answer, DocumentName, Route, SearchMode, Sentence, Step, Table
from tests.support.sources import sources_of
from ui.web.panels.transcript import LiveAnswer, TurnView
from ui.web.templating import MODES, ROUTES, render

MARKUP = "<img src=x>"


def shown(**fields):
    answer = Answer(**{"answer": "It is so [1].", "outcome": "answered", "provider": "quotes"} | fields)
    turn = TurnView("Is it?", text=answer.answer, sources=answer.sources, answer=answer)
    return LexborHTMLParser(turn.to_json()["html"]).body


def test_every_way_and_mode_is_explained():
    assert (set(ROUTES), set(MODES)) == (set(get_args(Route)), set(get_args(SearchMode)))


def test_a_greeting_offers_no_other_way():
    assert shown(route="chat").css("[data-action=ways]") == []


def said(verdict="supported", **fields):
    return [Sentence(text="It is so.", verdict=verdict, end=13, **fields)]


@pytest.mark.parametrize(
    ("fields", "line"),
    [
        ({"coverage": "Searched 9 passages."}, "1 of 1 statement confirmed"),
        ({"sentences": said("unsupported")}, "0 of 1 statement confirmed · Fix this answer"),
        ({"outcome": "stopped"}, "Stopped before the end. 1 of 1 statement confirmed"),
        ({"route": "summary", "coverage": "Read 5 of 8."}, "1 of 1 statement confirmed · Read 5 of 8."),
        (
            {"sentences": said(is_quote=True), "notice": f"{MARKUP} is still being read. {NOTICE}"},
            f"Quoted without a model, not checked as an answer · {MARKUP} is still being read.",
        ),
    ],
)
def test_one_line_follows_the_sources_and_holds_every_warning(fields, line):
    body = shown(**{"sources": sources_of("a"), "sentences": said()} | fields)
    assert [row.attributes["class"].split()[0] for row in body.css(".cited ~ *")] == ["answer-line"]
    assert body.css_first(".answer-line .tally span").text() == line


def test_what_was_not_found_says_where_it_was_looked_for():
    focus = [DocumentName(id="a", name="lease.txt")]
    box = shown(outcome="not_found", focus=focus, notice="b.pdf is being read.").css_first(".declined")
    assert "lease.txt" in box.text() and "b.pdf is being read." in box.text()
    assert box.css("[data-action=widen]")


def test_a_linked_source_says_why_and_a_query_stays_text():
    linked = sources_of("a")[0].model_copy(update={"link": f"Defines {MARKUP}"})
    table = Table(columns=[MARKUP], rows=[[MARKUP]] * 101, query=MARKUP)
    answer = Answer(answer="", outcome="answered", provider="quotes", table=table)
    why = render("source_why.html", question="Is it?", answer=answer)
    body = LexborHTMLParser(shown(sources=[linked], table=table).html + why)
    assert body.css_first(".cited .linked").text() == f"Defines {MARKUP}"
    assert body.css_first(".query pre").text() == MARKUP
    assert "first 100 of 101 rows" in body.css_first(".query").text()
    assert body.css("img") == []


def test_a_live_turn_carries_only_the_sources_that_it_cites():
    turn = TurnView("Is it?", text="It is [2]. It was [7, 150].", sources=sources_of(*"a" * 200), live=True)
    sent = turn.to_json()
    assert [source["n"] for source in sent["sources"]] == [2, 7, 150]
    assert len(LexborHTMLParser(sent["html"]).css("button")) == 3


def test_a_rewritten_answer_keeps_the_steps_of_its_first_version():
    steps = [Step(tool="read", summary=MARKUP)]
    first = Answer(answer="It is.", outcome="answered", provider="openai", steps=steps)
    body = LexborHTMLParser(TurnView("Is it?", previous=first).to_json()["html"])
    assert body.css_first(".previous .steps li").text() == MARKUP


@pytest.mark.parametrize(
    ("steps", "status"),
    [("generating token", ""), ("token generating token", "generating"), ("token waiting token", "")],
)
async def test_only_progress_behind_a_text_outlasts_the_next_words(steps, status):
    async def stream():
        for step in steps.split():
            yield events.Token(text="Words.") if step == "token" else events.Status(stage=step, message=step)

    run = LiveAnswer(LOCAL_USER, TurnView("Is it?"), stream())
    await run.task
    assert run.turn.status == status
