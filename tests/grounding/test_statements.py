from types import SimpleNamespace

import pytest

from rag.grounding.citations import Grounder
from rag.grounding.evidence import Judgement
from rag.grounding.statements import split_answer
from rag.grounding.streaming import final_statements
from rag.tools.prompts import exchanges_of
from rag.types import Turn
from tests.support.sources import sources_of


def stated(answer):
    return [(each.text, each.marked) for each in split_answer(answer)[1]]


def test_a_long_list_of_sources_is_dropped_only_if_nothing_follows_it():
    listed = "A.\nSources:\n" + "[1] a [2] b [3]\n" * 40
    assert stated(listed) == [("A.", ())]
    texts = [text for text, _ in stated(f"{listed}x y")]
    assert texts == ["A.", "Sources:", *["a b"] * 40, "x y"]
    assert [each.text for each in final_statements(f"{listed}x y")[1]] == texts[:-1]


@pytest.mark.parametrize(
    "stammer",
    [
        "[" + "1 and " * 40,
        "[" + "Source 1, " * 40,
        "(sources " + "1 and " * 40,
        "[" + "\n" * 9000,
        " " * 9000,
    ],
    ids=["and", "labels", "round", "line ends", "spaces"],
)
def test_a_mark_that_a_model_never_closes_is_text(stammer):
    answer = f"It is due [1]. Pay it.\n{stammer}x y. The end"
    assert stated(answer)[:2] == [("It is due.", (1,)), ("Pay it.", ())]
    assert split_answer(answer)[0].endswith(f"{stammer}x y. The end")
    assert final_statements(answer)[1][0].marked == (1,)


def test_a_number_above_99_is_a_mark_only_where_the_sources_reach_it():
    unable = SimpleNamespace(check=lambda *_: Judgement("unchecked"))
    sources = sources_of(*["A text."] * 120)
    grounded = Grounder(unable, sources[-3:]).ground("Eins [120]. Zwei [118, 119]. Es ist in [0, 255].")
    assert grounded.text == "Eins. [120] Zwei. [118][119] Es ist in [0, 255]."
    assert [each.citations for each in grounded.sentences] == [[120], [118, 119], []]
    assert final_statements("Eins [120]. Zwei ", 120)[1][0].marked == (120,)
    assert stated("It gave [404].") == [("It gave [404].", ())]
    history = [Turn(role="user", content="What?"), Turn(role="assistant", content="Eins. [120]")]
    assert exchanges_of(history)[0].told == "Eins."


@pytest.mark.parametrize("code", ["````\n```\nx [2]\n```\n````", "```\nx [2]\n````", "```x [2]```"])
def test_what_follows_code_is_a_statement(code):
    assert stated(f"{code}\n\nIt is due [1].")[-1] == ("It is due.", (1,))
    assert split_answer(f"{code}\n\nIt is due [1].")[0].startswith(code)
