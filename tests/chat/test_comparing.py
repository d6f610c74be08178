import pytest

from tests.support.asking import ask

CONTRACTS = {
    "alder.txt": "Alder supplies timber.\n\nEither party may terminate on 30 days' written notice.\n\n"
    "This agreement is governed by the laws of Norway.",
    "birch.txt": "Birch | Sons supply paper.\n\nThe notice period is six months.\n\nEnglish law applies.",
    "cedar.txt": "Cedar supplies pencils.\n\nPrices are fixed for a period of two years.",
}
NOTICE = "Compare the notice periods in these contracts"


@pytest.fixture
def contracts(add):
    for name, text in CONTRACTS.items():
        add(name, text)


async def test_the_points_and_the_documents_of_a_request(services, contracts):
    for question, points, documents in [
        ("Compare the notice periods", ["Notice periods"], 3),
        ("Compare the price and the governing law across all the agreements.", ["Price", "Governing law"], 3),
        ("How does the term of notice differ between Alder and Birch?", ["Term of notice"], 2),
        ("Compare Alder and Cedar on price", ["Price"], 2),
        ("What is the governing law in each contract?", ["Governing law"], 3),
    ]:
        table = (await ask(services, question, provider="quotes")).table
        assert (table.columns[1:], len(table.rows)) == (points, documents), question
    assert (
        "What should I compare" in (await ask(services, "Compare these contracts", provider="quotes")).answer
    )


async def test_other_questions_are_left_to_search(services, contracts):
    for question in [
        "Compare timber and paper",
        "How does the tax rate in 2022 compare to 2021?",
        "Who signed the contracts?",
        "What is the late fee for each invoice?",
        "How does pay vary by grade?",
        "Make a table of the public holidays",
    ]:
        assert (await ask(services, question, provider="quotes")).route == "search", question


async def test_a_table_of_contracts_has_no_row_for_a_mail_or_a_sheet(services, contracts, add):
    add("prices.csv", "Item,Price\nTimber,4\nPaper,2\n")
    add("note.eml", "From: ann@example.org\nTo: bo@example.org\nSubject: Lunch\n\nNotice the new canteen.\n")
    done = await ask(
        services, "make a table of all contracts with notice period and price", provider="quotes"
    )
    assert done.table.columns == ["Document", "Notice period", "Price"]
    assert [row[0] for row in done.table.rows] == list(CONTRACTS)


async def test_each_document_has_a_cited_cell_or_is_called_silent(services, contracts):
    done = await ask(services, f"{NOTICE}".replace("periods", "periods and governing law"), provider="quotes")
    alder, birch, cedar = done.table.rows
    assert (done.route, done.table.columns) == ("compare", ["Document", "Notice periods", "Governing law"])
    assert (
        "30 days" in alder[1] and "Norway" in alder[2] and "six months" in birch[1] and "English" in birch[2]
    )
    assert cedar == ["cedar.txt", "Not found", "Not found"]
    documents = {source.n: source.document for source in done.sources}
    assert [documents[n] for each in done.sentences for n in each.citations[:1]] == ["alder.txt"] * 2 + [
        "birch.txt"
    ] * 2
    assert all(each.text in done.answer[each.start : each.end] for each in done.sentences)
    assert "3 documents" in done.coverage


async def test_the_user_can_override_the_way(services, contracts):
    assert (await ask(services, NOTICE, provider="quotes", route="search")).route == "search"
    assert len((await ask(services, "notice period", provider="quotes", route="compare")).table.rows) == 3


async def test_whole_names_tell_apart_what_their_words_do_not(services, add):
    for name in ("lease_a.md", "old/lease_b.md", "lease_c.md"):
        add(name, f"The rent under {name} is 900 euros.")
    for words in ("lease_a.md and lease_b.md", "Lease_A and “old/lease_b.md”"):
        done = await ask(services, f"Compare the rent in {words}", provider="quotes")
        assert [row[0] for row in done.table.rows] == ["lease_a.md", "old/lease_b.md"]
