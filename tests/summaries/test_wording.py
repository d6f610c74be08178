import pytest

from rag.reading.blocks import Block, Reading
from rag.text.tokens import count_tokens
from rag.tools.summaries.condensing import Condenser, Note
from rag.tools.summaries.extracting import representative
from rag.tools.summaries.headings import find_heading, headings_of
from rag.tools.summaries.parts import SummaryPart
from rag.types import LOCAL_USER, Passage
from tests.support.sources import sources_of


def passages_of(*texts):
    return [Passage(**dict(source)) for source in sources_of(*texts)]


@pytest.mark.parametrize(
    ("words", "title"),
    [
        ("chapter two", "Chapter II: Termination"),
        ("the termination section", "Chapter II: Termination"),
        ("the first chapter", "Chapter I: Rent"),
        ("section 1.1", "1.1 Late payments"),
        ("late payment", "1.1 Late payments"),
        ("annex 3", "Annex 3 Plans"),
        ("chapter 3", None),
        ("the termination rights", None),
    ],
)
def test_headings_by_number_place_or_whole_title(words, title):
    paths = [("Chapter I: Rent",), ("Chapter I: Rent", "1.1 Late payments")]
    paths += [("Chapter II: Termination",), ("Annex 3 Plans",)]
    headings = headings_of(Reading([Block(path[-1], "heading", None, path) for path in paths]))
    assert getattr(find_heading(words, headings), "title", None) == title


def test_quotes_pass_over_boilerplate():
    notice = "This river survey is confidential and is for the river survey team only."
    facts = [
        "The river was surveyed in spring.",
        "Otters came back to the lower river.",
        "A new weir will open next year.",
    ]
    passages = passages_of(
        "Copyright 2020 River Survey, all rights reserved.", *(f"{notice}\n{fact}" for fact in facts)
    )
    assert [quote.text for quote in representative([SummaryPart("", passages)])[0]] == facts


def test_a_table_of_contents_gets_no_quote():
    contents = "\n".join(f"Section {n}.01 {name} {n}" for n, name in enumerate(["Rent", "Pets", "Keys"] * 2))
    facts = "The rent is due on Mondays. One cat may live in the flat. The keys stay with the porter."
    chosen = representative([SummaryPart("", passages_of(contents, facts))])[0]
    assert " ".join(quote.text for quote in chosen) == facts


async def test_a_passage_longer_than_a_prompt_is_split_and_none_of_it_lost(services):
    text = "".join(chr(0x4E00 + place) for place in range(900))
    model = await services.providers.resolve(LOCAL_USER, "groq", "qwen/qwen3")
    condenser = Condenser(services.tools.context(LOCAL_USER, None), model, 700, afresh=False)
    batches = condenser.batches([Note(text, tuple(passages_of(text)), 0, 1)])
    assert "".join(note.text for batch in batches for note in batch) == text
    assert all(sum(count_tokens(note.text) for note in batch) < condenser.room for batch in batches)
