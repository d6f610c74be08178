from types import SimpleNamespace

import pytest

from rag.chat.requests import read_comparison
from tests.support.asking import ask

CONTRACTS = {
    "alder.txt": "Alder supplies timber.\n\nEither party may terminate on 30 days' written notice.\n\n"
    "This agreement is governed by the laws of Norway.",
    "birch.txt": "Birch | Sons supply paper.\n\nThe notice period is six months.\n\nEnglish law applies.",
    "cedar.txt": "Cedar supplies pencils.\n\nPrices are fixed for a period of two years.",
}
SCOPE = [SimpleNamespace(name=name) for name in CONTRACTS]
NOTICE = "Compare the notice periods in these contracts"


@pytest.fixture
def contracts(add):
    for name, text in CONTRACTS.items():
        add(name, text)


@pytest.mark.parametrize(
    ("question", "topics", "documents"),
    [
        (NOTICE, ["notice periods"], 3),
        ("Compare the notice periods", ["notice periods"], 3),
        ("Compare the price and the governing law across all the agreements.", ["price", "governing law"], 3),
        ("How does the term of notice differ between Alder and Birch?", ["term of notice"], 2),
        ("Compare Alder and Cedar on price", ["price"], 2),
        ("What is the governing law in each contract?", ["governing law"], 3),
        ("Compare these contracts", [], 3),
    ],
)
def test_requests(question, topics, documents):
    comparison = read_comparison(question, SCOPE, is_chosen=False)
    assert (comparison.topics, len(comparison.documents)) == (topics, documents)


@pytest.mark.parametrize(
    "question",
    [
        "Compare timber and paper",
        "How does the tax rate in 2022 compare to 2021?",
        "Who signed the contracts?",
        "What is the late fee for each invoice?",
        "How does pay vary by grade?",
        "Make a table of the public holidays",
    ],
)
def test_other_questions_are_left_to_search(question):
    assert read_comparison(question, SCOPE, is_chosen=False) is None


async def test_each_document_has_a_cited_cell_or_is_called_silent(services, contracts):
    done = await ask(services, f"{NOTICE}".replace("periods", "periods and governing law"), provider="quotes")
    alder, birch, cedar = done.table.rows
    assert (done.route, done.table.columns) == ("compare", ["Document", "Notice periods", "Governing law"])
    assert (
        "30 days" in alder[1] and "Norway" in alder[2] and "six months" in birch[1] and "English" in birch[2]
    )
    assert cedar == ["cedar.txt", "Nothing found", "Nothing found"]
    documents = {source.n: source.document for source in done.sources}
    assert [documents[each.citations[0]] for each in done.sentences] == ["alder.txt"] * 2 + ["birch.txt"] * 2
    assert all(done.answer[each.start : each.end].startswith(each.text) for each in done.sentences)
    assert "3 documents" in done.coverage


async def test_a_models_cell_is_checked_against_its_own_document(services, contracts, wire):
    wire.default = "The notice period is six months [1]."
    done = await ask(services, NOTICE)
    assert [each.verdict == "supported" for each in done.sentences] == [False, True, False]
    assert [source.document for source in done.sources if source.n in done.sentences[1].citations] == [
        "birch.txt"
    ]
    assert len(wire.requests) == 3 and "six months" not in str(wire.requests[0])


async def test_the_user_can_override_the_way(services, contracts):
    assert (await ask(services, NOTICE, provider="quotes", route="search")).route == "search"
    assert len((await ask(services, "notice period", provider="quotes", route="compare")).table.rows) == 3


@pytest.mark.parametrize("words", ["lease_a.md and lease_b.md", "Lease_A and “old/lease_b.md”"])
def test_whole_names_tell_apart_what_their_words_do_not(words):
    scope = [SimpleNamespace(name=name) for name in ("lease_a.md", "old/lease_b.md", "lease_c.md")]
    assert read_comparison(f"Compare the rent in {words}", scope, is_chosen=False).documents == scope[:2]
