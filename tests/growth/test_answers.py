"""The loops around the patterns, on what a model writes when it repeats itself."""

from functools import cache

import pytest

from rag.chat.transcript import body, is_active
from rag.grounding.claims import claim_in
from rag.grounding.evidence import ClaimSearch
from rag.grounding.findings import Context
from rag.grounding.stated import stated_findings
from rag.grounding.statements import split_answer
from rag.grounding.streaming import final_statements
from rag.library.remembering import forget_names
from rag.types import Sentence
from tests.growth.timing import grows_too_fast
from tests.support.sources import sources_of
from ui.web.markdown import render_answer

TAGGED = "Use `<b>` here. "


def sentences_of(answer):
    text, statements = split_answer(answer, 1)
    return text, [
        Sentence(text=each.text, start=each.start, end=each.end, verdict="supported", citations=[])
        for each in statements
    ]


@pytest.mark.parametrize(
    "repeated",
    [
        "`",
        "[1](",
        "A fee [1]. ",
        "`a` [1] ",
        "```\na\n```\nb\n",
        "\n- It has:\n  - a",
        "\n# A\nb: ",
        "a\t",
        "the fee is due to the berth that it has had\n",
    ],
)
def test_an_answer_is_split_and_shown_in_time_proportional_to_its_length(repeated):
    def work(answer):
        final_statements(answer, 1)
        return sentences_of(answer)

    def answer_of(length):
        return "The fee " + repeated * (length // len(repeated))

    assert not grows_too_fast(work, answer_of, 8000, 0.001)
    split = cache(lambda length: sentences_of(answer_of(length)))
    sources = sources_of("The fee is 40.")
    assert not grows_too_fast(lambda both: render_answer(both[0], sources, both[1]), split, 2000, 0.001)


def test_a_sentence_is_checked_in_time_proportional_to_the_figures_in_its_source():
    claim = "The fees are 1, 1 and 1."

    def work(passage):
        forget_names()  # or the passage would be read only once
        return stated_findings(claim, ClaimSearch(claim, [passage]), [passage], Context())

    assert not grows_too_fast(work, lambda length: "The fees are 1, 1, 1, 1, 1, 1. " * (length // 8), 40, 0)
    assert not grows_too_fast(work, lambda length: "The fees are " + "1 " * length, 200, 0)
    assert not grows_too_fast(work, lambda length: "Item | 2023\n" + "Fees | 1\nFees | 2\n" * length, 20, 0)


def test_endless_asides_are_a_claim_like_any_other():
    assert claim_in("I cannot find it; sorry, I do not know; the fee is 40.") == "the fee is 40."
    assert claim_in("I cannot find it; " * 2000 + "the fee is 40.").endswith("it; the fee is 40.")


def test_a_transcript_is_not_parsed_again_for_every_sentence():
    def parsed(count):
        sizes = []
        written = body(*sentences_of(TAGGED * count), lambda text: sizes.append(len(text)) or is_active(text))
        assert written.startswith(TAGGED * 100) and not is_active(written)
        return sum(sizes)

    assert parsed(400) == parsed(200)


def test_a_growing_transcript_has_only_its_new_sentences_parsed():
    remembering = cache(is_active)
    for count in range(1, 21):
        body(*sentences_of(TAGGED * count), remembering)
    assert remembering.cache_info().misses == 20
