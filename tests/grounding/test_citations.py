import pytest

from rag.grounding.checker import Checker
from rag.grounding.citations import Grounder
from rag.grounding.claims import declines
from rag.grounding.marks import find_marks, without_marks
from tests.support.sources import sources_of

RENT = "The monthly rent is 2,400 euros."
NOTICE = "Either party may end the lease with three months of written notice."
SOURCES = sources_of(f"The unit has a loading dock. {RENT}", NOTICE, "Apple trees are pruned in February.")


@pytest.fixture
def ground(encoders):
    return Grounder(Checker(encoders), SOURCES).ground


@pytest.mark.parametrize(
    ("mark", "numbers"),
    [
        ("[1]", [1]),
        (" [1, 2]", [1, 2]),
        ("[1][3]", [1, 3]),
        (" [1-3]", [1, 2, 3]),
        (" [Source 2]", [2]),
        (" [Sources 1 and 2]", [1, 2]),
        (" (source 2)", [2]),
        (" [2, p. 14]", [2]),
        ("[^2]", [2]),
        (" [1], [2]", [1, 2]),
        (" ([1] and [3])", [1, 3]),
        (" (see [2])", [2]),
        ("【1†L4-L9】", [1]),
        ("\u202f［2］", [2]),
    ],
)
def test_the_marks_that_models_write(mark, numbers):
    text = f"It is due monthly{mark}."
    assert [n for found in find_marks(text) for n in found.numbers] == numbers
    assert without_marks(text) == "It is due monthly."


@pytest.mark.parametrize(
    "text",
    [
        "Use `items[1]` here.",
        "```\nvalues [1]\n```",
        "Then a[1] is the second, and row_ids[2] the third.",
        "See Tarn v Skerry [2019] EWHC 12.",
        "A [1](https://example.org) link.",
    ],
)
def test_what_only_looks_like_a_mark_is_left_alone(text):
    assert without_marks(text) == text


@pytest.mark.parametrize(
    "written",
    [
        f"{RENT} {NOTICE}",
        f"{RENT} [2] {NOTICE} [1]",
        f"{RENT} [7] {NOTICE[:-1]} [2, 3].",
        f"{RENT[:-1]}【1†L4-L9】. {NOTICE}\n\nSources:\n[1] lease.pdf\n[2] lease.pdf",
    ],
    ids=["missing", "wrong", "invented and surplus", "its own list"],
)
def test_citations_are_right_whatever_the_model_wrote(ground, written):
    grounded = ground(written)
    assert grounded.text == f"{RENT} [1] {NOTICE} [2]"
    assert [grounded.text[s.start : s.end] for s in grounded.sentences] == [f"{RENT} [1]", f"{NOTICE} [2]"]
    (evidence,) = grounded.sentences[0].evidence
    assert evidence.text == SOURCES[0].text[evidence.start : evidence.end] == RENT


def test_a_statement_without_support_keeps_the_models_mark(ground):
    grounded = ground("The moon is made of cheese [1]. The monthly rent is 2,600 euros [1].")
    assert grounded.text == "The moon is made of cheese. [1] The monthly rent is 2,600 euros. [1]"
    assert [sentence.verdict for sentence in grounded.sentences] == ["unsupported", "contradicted"]
    assert grounded.sentences[1].evidence[0].text == RENT


def test_markdown_keeps_its_shape(ground):
    code = "```\nrent = a[1]\n```"
    grounded = ground(f"## Terms\n\n1. [1] The monthly rent is **2,400 euros**.\n- {NOTICE}\n\n{code}")
    assert (
        grounded.text == f"## Terms\n\n1. The monthly rent is **2,400 euros**. [1]\n- {NOTICE} [2]\n\n{code}"
    )
    assert [sentence.text for sentence in grounded.sentences] == [RENT, NOTICE]


def test_a_table_row_is_cited_inside_its_last_cell(ground):
    text = ground("| Term | Value |\n| --- | --- |\n| Monthly rent | 2,400 euros [1] |").text
    assert text == "| Term | Value |\n| --- | --- |\n| Monthly rent | 2,400 euros [1] |"


def test_an_unchecked_statement_is_cited_but_not_passed(ground):
    (sentence,) = ground(RENT, unchecked="Off.").sentences
    assert (sentence.verdict, sentence.reason, sentence.citations) == ("unchecked", "Off.", [1])


@pytest.mark.parametrize(
    ("answer", "declined"),
    [
        ("I can’t find this in the documents.", True),
        ("Sorry. The provided sources do not mention a deposit [1].", True),
        ("There is no information about pets in the documents.", True),
        ("The answer is not in the documents.", True),
        ("None of the sources mention pets.", True),
        ("The question cannot be answered from the given sources.", True),
        ("I found no information on pets.", True),
        ("Ich kann das in den Dokumenten nicht finden.", True),
        (f"{RENT} The sources do not mention a deposit.", False),
        ("The tenant cannot find a replacement without consent.", False),
    ],
)
def test_a_model_that_says_it_does_not_know(ground, answer, declined):
    assert declines(ground(answer).sentences) is declined


@pytest.mark.parametrize(
    ("written", "mended"),
    [
        ("According to [2], the {}.", "According to the source, the {}. [1]"),
        ("As stated in sources [1] and [2], the {}.", "As stated in the sources, the {}. [1]"),
        ("The {}, as stated in [1].", "The {}, as stated in the source. [1]"),
        ("[1] states that the {}.", "The source states that the {}. [1]"),
        ("Sure. Source [1] says that the {}.", "Sure. The source says that the {}. [1]"),
        ("Sure. [1] says that the {}.", "Sure. The source says that the {}. [1]"),
        ("The {}. Source: [1]", "The {}. [1]"),
        ("The {}. Sources: [1], [2].\nThanks!", "The {}. [1]\nThanks!"),
    ],
)
def test_a_mark_used_as_a_word_leaves_a_whole_sentence(ground, written, mended):
    fact = "monthly rent is 2,400 euros"
    assert ground(written.format(fact)).text == mended.format(fact)


def test_a_mark_after_authors_is_no_subject():
    assert without_marks("Tarn et al. [1] show a rise.") == "Tarn et al. show a rise."
